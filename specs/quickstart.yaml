# Tune a support vector machine with AGS inside a 5-fold cross-validation.
#     flowopt run specs/quickstart.yaml
input_path: sklearn:breast_cancer
node_chain:
  - node: Feature_Vector_Source
  - node: CV_Splitter
    parameters: {splits: 5}
  - node: AGS_Search
    parameters:
      optimization:
        ranges:
          ~~K~~: [5, 10, 20, 30]
          ~~C~~: eval(logspace(-2, 3, 11))
          ~~KERNEL~~: [LINEAR, RBF]
        max_evaluations: 30
      validation_set: {splits: 5}
      evaluation: {metric: Balanced_accuracy, ir_class: malignant}
      nodes:
        - node: Gaussian_Feature_Normalization
        - node: SelectKBest
          parameters: {k: ~~K~~}
        - node: LibSVM_Classifier
          parameters: {complexity: ~~C~~, kernel_type: ~~KERNEL~~}
  - node: Classification_Performance_Sink
    parameters: {ir_class: malignant}
