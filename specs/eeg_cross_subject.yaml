# Which of three pipelines works best on a subject that it has never seen?
#     flowopt run specs/eeg_cross_subject.yaml
# For epochs of your own, labelled Left and Right, add --input 'study/sub-*/**/*-epo.fif'.
# For the other two evaluations, give the splitter {within: subject, by: session} or
# {within: session}.
parameter_settings:
  - {__SPATIAL__: CSP, __MODEL__: Shrinkage_LDA}
  - {__SPATIAL__: CSP, __MODEL__: SVC}
  - {__SPATIAL__: Average_Reference, __MODEL__: LogisticRegression}
node_chain:
  - node: Synthetic_EEG_Source
    parameters: {paradigm: motor_imagery, subjects: 8, sessions: 2, recordings: 2, windows: 20}
  - node: Butterworth_Filter
    parameters: {pass_band: [8, 30]}
  - node: CV_Splitter
    parameters: {by: subject}    # the default too, since there are several
  - node: ${__SPATIAL__}
  - node: Log_Variance_Features
  - node: StandardScaler
  - node: ${__MODEL__}
  - node: Classification_Performance_Sink
    parameters: {ir_class: Right}
