"""Time a nested P300 search beside scikit-learn, and one window through a trained chain.

    python benchmarks/eeg.py [muse_p300.npz]

Both sides filter once for each band, run on one thread, and hold out whole sessions at both
levels, so their folds are equal.
The exit status is 1 if their results differ or a target is missed.
"""

import sys
import time
from pathlib import Path

import numpy as np
from pyriemann.spatialfilters import Xdawn
from scipy.signal import butter, sosfiltfilt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_limits

from flowopt import NodeChain
from flowopt.io.epochs import read_epochs

DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared/eeg/muse_p300.npz"
LEAST_SPEED_UP, MOST_MILLISECONDS = 3, 2
HIGH_EDGES, SIZES = [8, 12, 15], [1, 2, 4]
#: The node, its scikit-learn twin, the penalty's name and its values.
CLASSIFIERS = [
    ("Shrinkage_LDA", LinearDiscriminantAnalysis(solver="lsqr"), "shrinkage", [0.01, 0.1, 0.5]),
    ("LogisticRegression", LogisticRegression(), "C", [0.001, 0.01, 0.1]),
]
SEARCH = """
- node: Time_Series_Source
- node: CV_Splitter
- node: Grid_Search
  parameters:
    optimization:
      ranges: {~~HIGH~~: $__HIGH__, ~~SIZE~~: $__SIZES__, ~~PENALTY~~: $__PENALTIES__}
    evaluation: {metric: AUC}
    nodes:
      - node: Butterworth_Filter
        parameters: {pass_band: [1, ~~HIGH~~], target_frequency: 32}
      - node: xDAWN
        parameters: {retained_channels: ~~SIZE~~, center: True}
      - node: Time_Domain_Features
      - node: Gaussian_Feature_Normalization
      - node: $__CLASSIFIER__
        parameters: {PENALTY_NAME: ~~PENALTY~~}
- node: Classification_Performance_Sink
"""
ONLINE = """
- node: Time_Series_Source
- node: Standardization
- node: Decimation
  parameters: {target_frequency: 25}
- node: FFT_Band_Pass_Filter
  parameters: {pass_band: [0.0, 4.0]}
- node: xDAWN
- node: Local_Straightline_Features
  parameters: {segment_width: 400, stepsize: 120, coefficients_used: [1]}
- node: Gaussian_Feature_Normalization
- node: LibSVM_Classifier
  parameters: {complexity: 0.01, class_labels: [Standard, Target], weight: [1, 5]}
- node: Threshold_Optimization
"""


def search_with_flowopt(data, node, penalty, values):
    """A row per outer fold: the winner's band edge, size, penalty and inner AUC, then its AUC."""
    setting = {
        "__HIGH__": HIGH_EDGES,
        "__SIZES__": SIZES,
        "__PENALTIES__": values,
        "__CLASSIFIER__": node,
    }
    chain = NodeChain.from_yaml(SEARCH.replace("PENALTY_NAME", penalty), setting, n_jobs=1)
    columns = ["~~HIGH~~", "~~SIZE~~", "~~PENALTY~~", "~~Pon_value~~", "AUC"]
    return chain.evaluate(data)[columns].to_numpy(float)


def band_pass(X, high):
    return sosfiltfilt(butter(4, [1, high], "bandpass", fs=256, output="sos"), X)[..., ::8]


def search_with_scikit_learn(data, classifier, penalty, values):
    bands = np.stack([band_pass(data.X, high) for high in HIGH_EDGES], axis=1)
    pipeline = Pipeline(
        [
            ("band", FunctionTransformer(lambda X, high: X[:, HIGH_EDGES.index(high)])),
            ("xdawn", Xdawn(classes=["Target"])),
            ("flat", FunctionTransformer(lambda X: X.reshape(len(X), -1))),
            ("scale", StandardScaler()),
            ("classify", classifier),
        ]
    )
    grid = {
        "band__kw_args": [{"high": high} for high in HIGH_EDGES],
        "xdawn__nfilter": SIZES,
        f"classify__{penalty}": values,
    }
    rows = []
    for train, test in LeaveOneGroupOut().split(data.X, groups=data.groups):
        search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=LeaveOneGroupOut())
        search.fit(bands[train], data.y[train], groups=data.groups[train])
        band, size, value = (search.best_params_[name] for name in grid)
        held_out = search.score(bands[test], data.y[test])
        rows.append([band["high"], size, value, search.best_score_, held_out])
    return np.array(rows)


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return result, time.perf_counter() - start


def compare_searches(data, node, classifier, penalty, values):
    ours, our_time = timed(search_with_flowopt, data, node, penalty, values)
    theirs, their_time = timed(search_with_scikit_learn, data, classifier, penalty, values)
    difference, ratio = np.abs(ours - theirs).max(), their_time / our_time
    print(
        f"Nested search, {node}: {our_time:.2f} s against {their_time:.1f} s, {ratio:.1f}x "
        f"(target {LEAST_SPEED_UP}x); winners and scores differ by at most {difference:.1g}"
    )
    return ratio >= LEAST_SPEED_UP and difference < 1e-6


def time_one_window(data):
    chain = NodeChain.from_yaml(ONLINE).fit(data)
    results = [timed(chain.predict, window[None]) for window in data.X[:1000]]
    agrees = np.array_equal([label for [label], _ in results], chain.predict(data[:1000]))
    median, slow = 1000 * np.percentile([seconds for _, seconds in results], [50, 99])
    print(
        f"One window: {median:.2f} ms, 99th percentile {slow:.2f} ms (target {MOST_MILLISECONDS} "
        f"ms); predictions {'equal' if agrees else 'DIFFER FROM'} those of a whole batch"
    )
    return median < MOST_MILLISECONDS and agrees


def main():
    data = read_epochs(sys.argv[1] if sys.argv[1:] else DEFAULT_DATA)
    sessions = [name.rpartition("_")[0] for name in data.groups]
    data = data.replace(X=data.numeric()).annotate(groups=sessions)
    with threadpool_limits(1):
        met = [time_one_window(data), *(compare_searches(data, *each) for each in CLASSIFIERS)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
