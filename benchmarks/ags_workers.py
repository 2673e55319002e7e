"""What AGS gains from workers, simulated on the tabulated tuning landscapes.

    python benchmarks/ags_workers.py --seeds 4

A fit takes a second on average, and one candidate in six takes twice the median or more. The
search's own planning counts with its real CPU time. Messages and start-up cost nothing.
"""

import argparse
import time
import zlib
from pathlib import Path

import numpy as np
from ags_landscapes import Tables
from simulation import SimulatedWorkers
from timing import verdict

from flowopt.search.space import Space
from flowopt.search.strategies.ags import AdaptiveSearch

N_FOLDS, SPREAD = 5, 0.7
#: By the number of workers, the ``max_time`` that they get. The first sets the regret to reach.
SECONDS = {1: 120, 2: 90, 16: 24, 64: 14}


def fit_seconds(point, fold):
    draw = np.random.default_rng(zlib.crc32(repr(point).encode())).normal()
    return float(np.exp(SPREAD * draw - SPREAD**2 / 2))


def simulate(run, n_workers, **settings):
    """The workers after a search, and its regret after each tenth of a second."""
    rows = np.arange(run.cv).reshape(N_FOLDS, -1).tolist()

    def score(point, fold):
        return run.evaluate(run.landscape.point(point), rows[fold])

    workers = SimulatedWorkers(score, fit_seconds, N_FOLDS, n_workers, time.process_time)
    regrets = np.ones(10 * SECONDS[1] + 1)

    def note(trial):
        if trial.is_complete:
            later = regrets[int(10 * workers.now()) :]
            np.minimum(later, run.regret(trial.params), out=later)

    workers.search(AdaptiveSearch(callback=note, **settings), Space(run.param_grid))
    return workers, regrets


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=4)
    default = Path(__file__).resolve().parents[2] / "shared" / "landscapes"
    parser.add_argument("--landscapes", type=Path, default=default, metavar="FOLDER")
    arguments = parser.parse_args()
    tables = Tables(arguments.landscapes, arguments.seeds)

    def searches(n_workers, **settings):
        runs = [
            simulate(tables.replay.Replay(each, seed), n_workers, random_state=seed, **settings)
            for each in tables.landscapes
            for seed in tables.seeds
        ]
        return [workers for workers, _ in runs], np.mean([regrets for _, regrets in runs], axis=0)

    # Without a time limit the fits are the same on any workers, so the gain is the number at work.
    for n_workers in (2, 16):
        gain = n_workers * np.mean([each.busy_share for each in searches(n_workers)[0]])
        verdict(f"No time limit, gain of {n_workers} workers", gain, least=1.6)

    goal = None
    for n_workers, seconds in SECONDS.items():
        all_workers, regrets = searches(n_workers, max_time=seconds)
        goal = regrets[-1] if goal is None else goal
        reached = np.flatnonzero(regrets <= goal)
        sooner = f"{SECONDS[1] / (reached[0] / 10):.1f}x sooner" if len(reached) else "not reached"
        busy = np.mean([each.busy_share for each in all_workers])
        print(
            f"max_time={seconds}, {n_workers} workers: {busy:.0%} busy, regret {regrets[-1]:.3f}; "
            f"the regret of one worker: {sooner}",
            flush=True,
        )


if __name__ == "__main__":
    main()
