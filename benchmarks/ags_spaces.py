"""AGS beside Optuna's samplers on continuous and conditional spaces, by the number of candidates.

    python benchmarks/ags_spaces.py --seeds 10

The tasks are surrogates from YAHPO Gym, which need onnxruntime. Their folder holds them, their
reader ``tasks.py`` and the peers' recorded curves.
"""

import argparse
import importlib
import sys
from pathlib import Path

import numpy as np
from ags_landscapes import Scores
from timing import verdict

from flowopt import Integer, Real, Space
from flowopt.search.strategies.ags import AdaptiveSearch
from flowopt.search.trial import Objective

CHECKPOINTS = (50, 100)


def as_axis(given):
    if isinstance(given, list):
        return given
    return (Integer if given.integer else Real)(given.low, given.high, log=given.log)


def accuracies(task, seed):
    """Those of one search's candidates, in order."""
    space = Space([{name: as_axis(axis) for name, axis in each.items()} for each in task.space])
    strategy = AdaptiveSearch(max_evaluations=CHECKPOINTS[-1], random_state=seed)
    scores = Scores(lambda point, _: task.evaluate([dict(point)])[0, 0], n_folds=1)
    search = strategy.new_search(scores, Objective(), space)
    strategy.explore(search, space)
    return [trial.objective for trial in search.trials]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    default = Path(__file__).resolve().parents[2] / "shared" / "spaces"
    parser.add_argument("--spaces", type=Path, default=default, metavar="FOLDER")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.spaces))
    sys.dont_write_bytecode = True
    tasks = importlib.import_module("tasks")
    scales, peers = tasks.records()
    regrets = [
        tasks.regrets(accuracies(task, seed), scale)
        for task, scale in scales.items()
        for seed in range(arguments.seeds)
    ]
    curve = np.mean(regrets, axis=0)
    print("Regret:", ", ".join(f"{curve[at - 1]:.3f} after {at}" for at in (25, *CHECKPOINTS)))
    for peer, theirs in peers.items():
        if peer.startswith("Optuna"):
            for at in CHECKPOINTS:
                title = f"Times fewer candidates than {peer} at {at}"
                verdict(title, tasks.speedup(curve, theirs, at), least=1.8 if "GP" in peer else 2.5)


if __name__ == "__main__":
    main()
