# An operation: each setting is evaluated on the same folds, twice over, and none is tuned.
input_path: sklearn:breast_cancer
runs: 2
parameter_ranges:
  __SCALER__: [StandardScaler, MinMaxScaler]
  __MODEL__: [LogisticRegression, SVC, GaussianNB]
node_chain:
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: ${__SCALER__}
  - node: ${__MODEL__}
  - node: Classification_Performance_Sink
    parameters: {ir_class: malignant}
