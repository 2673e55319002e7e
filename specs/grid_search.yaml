# Try every candidate. The scaler and each PCA are fitted once per fold, not once per candidate.
input_path: sklearn:wine
node_chain:
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: Grid_Search
    parameters:
      optimization:
        ranges:
          ~~COMPONENTS~~: [2, 4, 8]
          ~~NEIGHBOURS~~: [1, 3, 9, 27]
      nodes:
        - node: StandardScaler
        - node: PCA
          parameters: {n_components: ~~COMPONENTS~~}
        - node: KNeighborsClassifier
          parameters: {n_neighbors: ~~NEIGHBOURS~~}
  - node: Classification_Performance_Sink
