# Tell imagined left from right hand movements: AGS tunes the band, CSP and an SVM.
#     flowopt run specs/eeg_motor_imagery.yaml
# For windows of your own, labelled Left and Right, add --input FILE.npz.
- node: Synthetic_EEG_Source
  parameters: {paradigm: motor_imagery, windows: 60}
- node: Average_Reference
- node: CV_Splitter          # each recording is a group, so whole recordings are held out
  parameters: {splits: 4}
- node: AGS_Search
  parameters:
    optimization:
      ranges:
        ~~LOW~~: [4, 6, 8, 12]
        ~~HIGH~~: [14, 20, 30]
        ~~FILTERS~~: [2, 4, 6]
        ~~C~~: eval(logspace(-2, 2, 5))
      max_evaluations: 20
    validation_set: {splits: 3}
    evaluation: {metric: Balanced_accuracy, ir_class: Right}
    nodes:
      - node: Butterworth_Filter
        parameters: {pass_band: [~~LOW~~, ~~HIGH~~]}
      - node: CSP
        parameters: {retained_channels: ~~FILTERS~~}
      - node: Log_Variance_Features
      - node: Gaussian_Feature_Normalization
      - node: LibSVM_Classifier
        parameters: {complexity: ~~C~~}
- node: Classification_Performance_Sink
  parameters: {ir_class: Right}
