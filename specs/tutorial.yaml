# Tells malignant from benign tumours by 30 measurements of their cell nuclei.
input_path: sklearn:breast_cancer
node_chain:
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: Grid_Search
    parameters:
      optimization:
        ranges:
          ~~K~~: [5, 15, 30]
          ~~C~~: [0.01, 0.1, 1, 10]
      nodes:
        - node: StandardScaler
        - node: SelectKBest
          parameters: {k: ~~K~~}
        - node: LogisticRegression
          parameters: {C: ~~C~~}
  - node: Classification_Performance_Sink
    parameters: {ir_class: malignant}
