# A tuned booster on a table with text and gaps, which it takes as they are. It needs
#     pip install xgboost
# Then, with --input table.csv --label-column NAME for your own table:
#     flowopt fit specs/boosting.yaml --model tuned.flowopt
#     flowopt predict tuned.flowopt --input specs/data/visits.csv --output predictions.csv
#     flowopt export tuned.flowopt --output tuned.joblib
input_path: data/visits.csv
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: Random_Search
    parameters:
      optimization:
        n_iter: 6
        ranges:
          ~~DEPTH~~: eval(Integer(1, 5))
          ~~RATE~~: eval(Real(0.03, 0.3, log=True))
      validation_set: {splits: 3}
      nodes:
        - node: XGBClassifier    # or LGBMClassifier, or CatBoostClassifier
          parameters: {n_estimators: 50, max_depth: ~~DEPTH~~, learning_rate: ~~RATE~~}
  - node: Classification_Performance_Sink
