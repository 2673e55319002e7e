# Walk through two continuous parameters on a logarithmic scale, guided by a smooth loss.
input_path: sklearn:breast_cancer
node_chain:
  - node: CV_Splitter
    parameters: {splits: 3}
  - node: Pattern_Search
    parameters:
      variables: [~~LOG_C~~, ~~LOG_GAMMA~~]
      optimization:
        start: [0, -2]
        min_bound: [-3, -5]
        max_bound: [4, 1]
        stop_step_size: 0.2
      validation_set: {splits: 3}
      evaluation: {metric: loss_balanced_L2_SVM, ir_class: malignant}
      nodes:
        - node: Gaussian_Feature_Normalization
        - node: LibSVM_Classifier
          parameters:
            kernel_type: RBF
            complexity: eval(10**~~LOG_C~~)
            gamma: eval(10**~~LOG_GAMMA~~)
  - node: Classification_Performance_Sink
    parameters: {ir_class: malignant}
