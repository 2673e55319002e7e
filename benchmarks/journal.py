"""Time searches with a new journal beside the same searches without one.

    python benchmarks/journal.py [--clock cpu]

Each time is the least of a few. The exit status is 1 if the journal costs 3% or more on fits of
10 ms. The CPU clock is for a busy machine: it leaves out the waits for the disk.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from flowopt import AdaptiveGreedySearch, GridSearchCV

CLOCK = time.process_time if sys.argv[1:] == ["--clock", "cpu"] else time.perf_counter
MOST_OVERHEAD = 0.03
N_FITS, REPEATS = 300, 5
X, y = np.random.default_rng(0).normal(size=(1000, 20)), np.arange(1000) % 2


class Busy(ClassifierMixin, BaseEstimator):
    """Computes for a given time."""

    def __init__(self, seconds=0.0, cut=0.0):
        self.seconds, self.cut = seconds, cut

    def fit(self, X, y):
        self.classes_, end = np.array([0, 1]), CLOCK() + self.seconds
        while CLOCK() < end:
            pass
        return self

    def predict(self, X):
        return (X[:, 0] > self.cut).astype(int)


def grid(model, journal):
    return GridSearchCV(model, {"cut": np.linspace(-1, 1, N_FITS // 5)}, journal=journal)


def adaptive(model, journal):
    cuts = {"cut": np.linspace(-1, 1, 1000)}
    return AdaptiveGreedySearch(model, cuts, max_fits=N_FITS, n_jobs=1, journal=journal)


def seconds_of(search):
    started = CLOCK()
    search.fit(X, y)
    return CLOCK() - started


def main():
    is_met = True
    print(f"{'search':10}{'fit':>6}{'without':>10}{'with':>9}{'cost':>8}{'resumed':>10}")
    for milliseconds in (10, 1):
        for search in (grid, adaptive):
            model, times = Busy(milliseconds / 1000), []
            for _ in range(REPEATS):
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, "journal.sqlite")
                    times.append([seconds_of(search(model, each)) for each in (None, path, path)])
            plain, kept, resumed = np.min(times, axis=0)
            cost = kept / plain - 1
            is_met &= milliseconds < 10 or cost < MOST_OVERHEAD
            print(
                f"{search.__name__:10}{milliseconds:3} ms{plain:9.3f}s{kept:8.3f}s{cost:8.1%}"
                f"{resumed:9.3f}s"
            )
    return not is_met


if __name__ == "__main__":
    sys.exit(main())
