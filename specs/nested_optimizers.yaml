# The outer search chooses the kind of model; the inner one tunes each kind's own C.
input_path: sklearn:iris
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: Grid_Search
    parameters:
      optimization:
        ranges: {~~MODEL~~: [LogisticRegression, SVC]}
      validation_set: {splits: 3}
      nodes:
        - node: StandardScaler
        - node: Grid_Search
          parameters:
            optimization:
              ranges: {~~C~~: [0.1, 1, 10]}
            validation_set: {splits: 3}
            nodes:
              - node: ~~MODEL~~
                parameters: {C: ~~C~~}
  - node: Classification_Performance_Sink
