"""An estimator that misbehaves on demand, and helpers for tests that watch processes."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_info

from flowopt.context import current_context

X, y = make_classification(120, 6, random_state=0)
_IMPORT_PATH = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(_IMPORT_PATH), "OMP_NUM_THREADS": "1"}


class Refusal(Exception):
    pass


class Moody(ClassifierMixin, BaseEstimator):
    """Thresholds a column. ``cut`` may instead name a way to misbehave; each fit is logged."""

    def __init__(self, cut=0.0, log=None, seconds=0.0):
        self.cut, self.log, self.seconds = cut, log, seconds

    def fit(self, X, y):
        if self.log:
            entry = {
                "cut": self.cut,
                "pid": os.getpid(),
                "parent": os.getppid(),
                "nested": current_context().nested,
                "working_memory": get_config()["working_memory"],
            }
            if self.cut == "count threads":
                entry["threads"] = max(pool["num_threads"] for pool in threadpool_info())
            with Path(self.log).open("a") as file:
                file.write(json.dumps(entry) + "\n")
        self._misbehave()
        time.sleep(self.seconds)
        self.classes_ = np.unique(y)
        low, high = (X[y == label].mean(0) for label in self.classes_)
        self.column_ = int(np.argmax(high - low))
        return self

    def _misbehave(self):
        once = Path(f"{self.log}.once")
        if self.cut == "segfault":
            ctypes.string_at(0)
        elif self.cut == "exit":
            os._exit(1)
        elif self.cut == "sys.exit":
            sys.exit(1)
        elif self.cut == "hang":
            time.sleep(600)
        elif self.cut == "dawdle":
            while True:
                time.sleep(0.01)
        elif self.cut == "raise":
            raise Refusal("not today")
        elif self.cut == "warn":
            warnings.warn("mind the gap", UserWarning, stacklevel=1)
        elif str(self.cut).endswith(" once") and not once.exists():
            once.touch()
            if self.cut == "killed once":
                os.kill(os.getpid(), signal.SIGKILL)
            raise KeyboardInterrupt if self.cut == "interrupted once" else MemoryError

    def predict(self, X):
        cut = 0.0 if isinstance(self.cut, str) else self.cut
        return self.classes_[(X[:, self.column_] > cut).astype(int)]


class Beacon(TransformerMixin, BaseEstimator):
    """Logs that it was trained, and so that the next step is about to be."""

    def __init__(self, log=None):
        self.log = log

    def fit(self, X, y):
        Moody(log=self.log).fit(X, y)
        return self

    def transform(self, X):
        return np.round(X[:, :2])  # equal rows with unequal labels


def logged(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def fold_scores(search):
    return np.array([search.cv_results_[f"split{i}_test_score"] for i in range(search.n_splits_)]).T


def errors(search):
    return {trial.params["cut"]: trial.error for trial in search.record_.trials if trial.error}


def start(*arguments):
    """Python with these arguments, in a process group of its own as a shell would make."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=ENVIRONMENT,
        start_new_session=True,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
