# A regression: the splitter and the sink notice that by themselves, and an error is minimized.
input_path: sklearn:diabetes
node_chain:
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: Grid_Search
    parameters:
      optimization:
        ranges:
          ~~K~~: [4, 7, 10]
          ~~ALPHA~~: eval(logspace(-1, 3, 9))
      evaluation: {metric: Root_mean_squared_error}
      nodes:
        - node: StandardScaler
        - node: SelectKBest
          parameters: {score_func: f_regression, k: ~~K~~}
        - node: Ridge
          parameters: {alpha: ~~ALPHA~~}
  - node: Classification_Performance_Sink
