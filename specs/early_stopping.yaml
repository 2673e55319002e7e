# A booster that finds its own number of rounds. It needs
#     pip install lightgbm
# Then, with --input table.csv --label-column NAME for your own table:
#     flowopt run specs/early_stopping.yaml
#     flowopt fit specs/early_stopping.yaml --model tuned.flowopt
input_path: data/visits.csv
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: Random_Search
    parameters:
      optimization:
        n_iter: 4
        ranges:
          ~~DEPTH~~: eval(Integer(2, 6))
          ~~RATE~~: eval(Real(0.05, 0.3, log=True))
      validation_set: {splits: 3}
      nodes:
        - node: LGBMClassifier    # or XGBClassifier, or CatBoostClassifier
          parameters:
            n_estimators: 1000    # only a limit
            early_stopping_rounds: 10
            validation_fraction: 0.2
            max_depth: ~~DEPTH~~
            learning_rate: ~~RATE~~
  - node: Classification_Performance_Sink
