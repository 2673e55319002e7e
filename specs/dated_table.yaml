# Made-up daily sales. The rows are in order of time, so each split tests on the days that follow.
input_path: data/sales.csv
columns: {sales: label, day: date, shop_zip: text}
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: Date_Features
    parameters: {parts: [weekday, elapsed]}
  - node: One_Hot_Encoding
    parameters: {columns: [day_weekday]}
  - node: Ridge
