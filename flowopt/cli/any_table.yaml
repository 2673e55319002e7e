# Chooses among a linear model, a forest and boosting for any table, and tunes the one it chooses:
#     flowopt run specs/any_table.yaml --input table.csv --label-column NAME
# Text labels and a few whole numbers are taken for classes, and other numbers for amounts. To
# decide that yourself, add --set TASK=regression or --set TASK=classification.
input_path: data/visits.csv
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: AGS_Search
    parameters:
      optimization: {ranges: auto, max_fits: 60}    # or a time for each search, as in max_time: 60
      validation_set: {splits: 3}
      nodes:
        - node: One_Hot_Encoding
        - node: SimpleImputer
        - node: One_Of
          parameters:
            variable: ${__TASK__}
            choices:
              classification:
                - node: One_Of
                  parameters:
                    variable: ~~MODEL~~
                    choices:
                      linear: [{node: StandardScaler}, {node: LogisticRegression, parameters: {max_iter: 1000}}]
                      forest: [{node: RandomForestClassifier}]
                      boosting: [{node: HistGradientBoostingClassifier}]
              regression:
                - node: One_Of
                  parameters:
                    variable: ~~MODEL~~
                    choices:
                      linear: [{node: StandardScaler}, {node: Ridge}]
                      forest: [{node: RandomForestRegressor}]
                      boosting: [{node: HistGradientBoostingRegressor}]
