input_path: sklearn:wine
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: Grid_Search
    parameters:
      optimization:
        ranges: {~~EXPONENT~~: [0.25, 0.5, 1]}
      nodes:
        - node: Signed_Power
          parameters: {exponent: ~~EXPONENT~~}
        - node: KNeighborsClassifier
