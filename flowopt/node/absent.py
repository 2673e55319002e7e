"""What to use in place of a node that flowopt does not have: one of pySPACE's, or a guess."""

import re

#: For a name in lower case and without underscores, the first pattern that is found in it counts.
_ADVICE = {
    r"sklearn$": "an estimator that this scikit-learn has, by its class name",
    r"^xgb": "XGBClassifier or XGBRegressor",
    r"^(lgb|lightgbm)": "LGBMClassifier or LGBMRegressor",
    r"^svm$": "SVC, SVR or LibSVM_Classifier",
    r"ensemble|gating|adaboost|bagging": (
        "Same_Input_Layer with Voting_Gating_Function, or StackingClassifier or BaggingClassifier"
    ),
    r"plot|visuali|spectrum$|scatter|histogram$": (
        "the report, and what store: True writes for a node"
    ),
    r"sink$": (
        "Classification_Performance_Sink for scores, or Time_Series_Sink or Feature_Vector_Sink "
        "to write a data set"
    ),
    r"source$": "Time_Series_Source, Feature_Vector_Source or EEG_Source",
    r"splitter$": "CV_Splitter, TrainTestSplitter or TransferSplitter",
    r"normali[sz]ation$|scaling$": (
        "Gaussian_Feature_Normalization, Euclidean_Feature_Normalization, RobustScaler or "
        "QuantileTransformer"
    ),
    r"(sensor|electrode|channel)selection": "Electrode_Selection_Ranking or Channel_Selection",
    r"featureselection|featurefilter|relief": "SelectKBest, RFE or SelectFromModel",
    r"instanceselection|reduceoverrepresented|randomi[sz]er": "RandomUnderSampler",
    r"svr|regression|regressor": "SVR, Ridge or another of scikit-learn's regressors",
    r"svm|rmm|perceptron|passiveaggressive|liblinear": (
        "LibSVM_Classifier, LinearSVC or SGDClassifier"
    ),
    r"fdafilter|csp|xdawn|spatial|(ica|pca)$": (
        "CSP, xDAWN, PCA, ICA, or pyRiemann's estimators by their dotted names"
    ),
    r"lda|fda|discriminant": "LDA, QDA, BLDA_Classifier or Shrinkage_LDA",
    r"classifier$|bayes|knn": "GaussianNB, KNeighborsClassifier or another scikit-learn classifier",
    r"reference$": "Average_Reference or Laplacian_Reference",
    r"sampling|decimation": "Subsampling, Decimation or FFT_Resampling",
    r"filter$": "Butterworth_Filter, FIR_Filter, IIR_Filter or FFT_Band_Pass_Filter",
    r"standardi[sz]ation$|dcremoval|detrend": "Standardization, Detrending or Devariancing",
    r"stft|frequency|spectr": "STFT_Features, Frequency_Band_Features or Band_Power",
    r"features?$": "Time_Domain_Features, STFT_Features or Band_Power, or a node of your own",
    r"fit$|scoretransformation|calibration": "PSF or Threshold_Optimization",
    r"search$|optimi[sz]ation$": "Grid_Search, Random_Search, Pattern_Search or AGS_Search",
}


def replacement_for(key: str) -> str:
    """A sentence on what does a similar job; empty if the name gives no clue."""
    advice = (text for pattern, text in _ADVICE.items() if re.search(pattern, key))
    return next((f"In its place you can use {text}." for text in advice), "")
