# A rare class: one pump in ten fails. The table is synthetic.
# Needs: pip install imbalanced-learn
input_path: data/pumps.csv
node_chain:
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: Grid_Search
    parameters:
      optimization:
        ranges:
          ~~SAMPLER~~: [Noop, SMOTE, RandomUnderSampler]
          ~~C~~: [0.1, 1, 10]
      # The sampler is inside the search, so that candidates are scored on real rows.
      nodes:
        - node: StandardScaler
        - node: ~~SAMPLER~~
        - node: LogisticRegression
          parameters: {C: ~~C~~}
  - node: Classification_Performance_Sink
    parameters: {ir_class: failed}
