# A made-up table with numbers, text and gaps. For your own, pass
#     --input table.csv --label-column NAME
input_path: data/visits.csv
node_chain:
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: AGS_Search
    parameters:
      optimization:
        ranges:
          ~~FILL~~: [mean, median]
          ~~C~~: eval(logspace(-3, 2, 11))
      nodes:
        - node: One_Hot_Encoding
        - node: SimpleImputer
          parameters: {strategy: ~~FILL~~}
        - node: StandardScaler
        - node: LogisticRegression
          parameters: {C: ~~C~~, class_weight: balanced}
  - node: Classification_Performance_Sink
