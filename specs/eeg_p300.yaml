# Detect a P300: tune the band, the number of xDAWN filters and the classifier together.
#     flowopt run specs/eeg_p300.yaml
# For windows of your own, labelled Standard and Target, add --input FILE.npz.
- node: Synthetic_EEG_Source
  parameters: {paradigm: p300}
- node: CV_Splitter          # each recording is a group, so whole recordings are held out
  parameters: {splits: 4}
- node: Grid_Search
  parameters:
    optimization:
      ranges:
        ~~HIGH~~: [6, 12]
        ~~FILTERS~~: [1, 2, 4]
        ~~SHRINKAGE~~: [0.01, 0.1, 0.5]
    validation_set: {splits: 3}
    evaluation: {metric: AUC, ir_class: Target}
    nodes:
      - node: Butterworth_Filter
        parameters: {pass_band: [1, ~~HIGH~~], target_frequency: 32}
      - node: xDAWN
        parameters: {erp_class_label: Target, retained_channels: ~~FILTERS~~}
      - node: Time_Domain_Features
      - node: Shrinkage_LDA
        parameters: {shrinkage: ~~SHRINKAGE~~, priors: equal}
- node: Classification_Performance_Sink
  parameters: {ir_class: Target}
