# A column of prose beside a category and a number. The messages are synthetic.
input_path: data/messages.csv
node_chain:
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: Grid_Search
    parameters:
      optimization:
        ranges:
          ~~NGRAMS~~: [[1, 1], [1, 2]]
          ~~C~~: [1, 10]
      validation_set: {splits: 3}
      nodes:
        - node: TfidfVectorizer
          parameters: {ngram_range: ~~NGRAMS~~}
        - node: LogisticRegression
          parameters: {C: ~~C~~}
  - node: Classification_Performance_Sink
