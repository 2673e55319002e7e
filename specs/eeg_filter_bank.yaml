# Filter-bank CSP: spatial filters for each of six bands, the most telling features, and LDA.
#     flowopt run specs/eeg_filter_bank.yaml
# For windows of your own, add --input FILE.npz.
- node: Synthetic_EEG_Source
  parameters: {paradigm: motor_imagery, windows: 60}
- node: CV_Splitter          # each recording is a group, so whole recordings are held out
  parameters: {splits: 4}
- node: Grid_Search
  parameters:
    optimization:
      ranges:
        ~~FILTERS~~: [2, 4]
        ~~FEATURES~~: [2, 4, 8]
    validation_set: {splits: 3}
    nodes:
      - node: Filter_Bank
        parameters:
          bands: [[4, 8], [8, 12], [12, 16], [16, 20], [20, 24], [24, 30]]
          nodes:
            - node: CSP
              parameters: {retained_channels: ~~FILTERS~~}
            - node: Log_Variance_Features
      - node: SelectKBest
        parameters: {k: ~~FEATURES~~}
      - node: Shrinkage_LDA
- node: Classification_Performance_Sink
