"""Time a nested filter-bank search with a permutation test beside MNE and scikit-learn.

    python benchmarks/permutations.py [--permutations 20] [--data physionet_left_right.npz]

The plain script filters each band once, for all permutations. Both sides hold out whole recordings
at both levels, get the same permuted labels and run on one thread. Times are CPU times.
The exit status is 1 if their scores differ or the target is missed.
"""

import argparse
import sys
import time
from pathlib import Path

import mne
import numpy as np
from mne.decoding import CSP
from scipy.signal import butter, sosfiltfilt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits
from timing import verdict

from flowopt import NodeChain
from flowopt.chain.relabelling import Relabelling
from flowopt.io.epochs import read_epochs
from flowopt.node.guards import Dependence

DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared/eeg/physionet_left_right.npz"
LEAST_SPEED_UP = 5
BANDS, FEATURES, FILTERS = [[8, 12], [12, 20], [20, 30]], [2, 6], 4
SEARCH = f"""
- node: CV_Splitter
- node: Grid_Search
  parameters:
    optimization:
      ranges: {{~~FEATURES~~: {FEATURES}}}
    evaluation: {{metric: AUC}}
    nodes:
      - node: Filter_Bank
        parameters:
          bands: {BANDS}
          nodes:
            - {{node: CSP, parameters: {{retained_channels: {FILTERS}}}}}
            - node: Log_Variance_Features
      - {{node: SelectKBest, parameters: {{k: ~~FEATURES~~}}}}
      - {{node: LinearDiscriminantAnalysis, parameters: {{solver: lsqr, shrinkage: auto}}}}
"""


def with_flowopt(data, permutations):
    """The real score, and then those under the permutations."""
    table = NodeChain.from_yaml(SEARCH, n_jobs=1).evaluate(data, permutations=permutations)
    test = table.attrs["permutation_test"]
    return np.array([test["score"], *test["scores"]])


def band_features(band):
    return make_pipeline(
        FunctionTransformer(lambda X: X[:, band]),
        CSP(FILTERS, component_order="alternate", transform_into="csp_space", rank="full"),
        FunctionTransformer(lambda X: np.log(X.var(axis=2))),
    )


def first_best(results):
    """Scores that differ only by rounding tie, as they do in an optimizer node."""
    return results["mean_test_score"].round(12).argmax()


def with_mne(data, permutations):
    filters = [butter(4, band, "bandpass", fs=data.sfreq, output="sos") for band in BANDS]
    X = np.stack([sosfiltfilt(each, data.X) for each in filters], axis=1)
    pipeline = make_pipeline(
        make_union(*map(band_features, range(len(BANDS)))),
        SelectKBest(),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
    )
    folds = {"scoring": "roc_auc", "cv": LeaveOneGroupOut()}
    search = GridSearchCV(pipeline, {"selectkbest__k": FEATURES}, refit=first_best, **folds)
    relabelling, groups = Relabelling.of(data, Dependence()), {"groups": data.groups}
    labels = [data.y, *(relabelling.draw(data, (0, n))["y"] for n in range(permutations))]
    scores = [cross_val_score(search, X, y, **groups, **folds, params=groups) for y in labels]
    return np.mean(scores, axis=1)


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--permutations", type=int, default=20)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    options = parser.parse_args()
    mne.set_log_level("ERROR")
    data = read_epochs(options.data)
    data = data.replace(X=data.numeric())
    with threadpool_limits(1):
        ours, our_time = timed(with_flowopt, data, options.permutations)
        theirs, their_time = timed(with_mne, data, options.permutations)
    print(f"AUC {ours[0]:.3f}, and {ours[1:].mean():.3f} with permuted labels")
    print(f"flowopt {our_time:.1f} s, MNE and scikit-learn {their_time:.1f} s")
    is_equal = verdict("Largest difference in a score", np.abs(ours - theirs).max(), most=1e-9)
    is_fast = verdict("Speed-up", their_time / our_time, least=LEAST_SPEED_UP)
    return 0 if is_equal and is_fast else 1


if __name__ == "__main__":
    sys.exit(main())
