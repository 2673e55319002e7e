"""AGS at its default settings beside Optuna and AGS 3.0.0, on tabulated tuning landscapes.

    python benchmarks/ags_landscapes.py --seeds 20

A fit is a look-up, so that the number of fits is measured exactly and over many seeds. The
folder holds the tables, their reader ``replay.py`` and the peers' recorded curves.
"""

import argparse
import importlib
import json
import math
import sys
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from flowopt.search.space import Space
from flowopt.search.strategies.ags import AdaptiveSearch
from flowopt.search.trial import Objective, Outcome

#: No constant of the search was tuned on these.
HELD_OUT = ("extratrees_diabetes", "gbm_splice", "knn_pca_wdbc", "svm_pca_image")
#: By the number of folds, the fits after which the peers' regret is read; their curves end there.
CHECKPOINTS = {10: (250, 500), 5: (120, 250)}


class Scores:
    """An evaluator from a function of a point and a fold."""

    def __init__(self, score, n_folds):
        self.score, self.n_folds = score, n_folds

    def __call__(self, jobs, deadline=math.inf):
        return [Outcome(self.score(point, fold)) for point, fold in jobs]


def run_search(evaluator, grid, **settings):
    # As the tables' own estimator does, start in a corner: that is no help to the search.
    space = Space(grid).with_defaults({name: values[0] for name, values in grid.items()})
    strategy = AdaptiveSearch(**settings)
    search = strategy.new_search(evaluator, Objective(), space)
    strategy.explore(search, space)
    return search


class Tables:
    def __init__(self, folder, seeds):
        sys.path.insert(0, str(folder))
        sys.dont_write_bytecode = True
        self.replay = importlib.import_module("replay")
        self.landscapes = self.replay.load_all(folder)
        self.peers = json.loads((folder / "peers.json").read_text())
        self.seeds = range(seeds)
        names = [landscape.name for landscape in self.landscapes]
        self.parts = [names, [n for n in names if n not in HELD_OUT], list(HELD_OUT)]

    def replayed(self, landscape, seed, n_folds, **settings):
        run = self.replay.Replay(landscape, seed)
        rows = np.arange(run.cv).reshape(n_folds, -1).tolist()
        scores = Scores(
            lambda point, fold: run.evaluate(landscape.point(point), rows[fold]), n_folds
        )
        search = run_search(scores, run.param_grid, random_state=seed, **settings)
        return run, search

    def curves(self, n_folds, **settings):
        """Each landscape's mean regret after 10, 20, ... fits."""
        settings["max_fits"] = CHECKPOINTS[n_folds][-1]
        means = self.seed_means(lambda run, search: run.curve(), n_folds, **settings)
        return dict(zip(self.parts[0], means, strict=True))

    def seed_means(self, measure, n_folds, **settings):
        """A measure of a finished search for each landscape, on all cores: it is not a time."""

        def mean(landscape):
            runs = (self.replayed(landscape, seed, n_folds, **settings) for seed in self.seeds)
            return np.mean([measure(*run) for run in runs], axis=0)

        return Parallel(n_jobs=-1)(map(delayed(mean), self.landscapes))

    def speedups(self, curves, n_folds, at, peers):
        """For all, tuned and held-out landscapes: against the peer with the least regret."""
        ratios = []
        for names in self.parts:
            recorded = [self.peers[f"cv{n_folds}"][peer]["landscapes"] for peer in peers]
            theirs = [np.mean([r[n]["regret_repeats_free"] for n in names], 0) for r in recorded]
            best = min(theirs, key=lambda curve: curve[self.replay.BUDGETS.index(at)])
            ratios.append(self.replay.speedup(np.mean([curves[n] for n in names], 0), best, at))
        return ratios

    def at_candidates(self, count):
        """Mean regret and fits over all landscapes: the peers' record has no finer figures."""

        def measure(run, search):
            return run.regret(search.winner().params), run.n_fits

        return np.mean(self.seed_means(measure, 10, max_evaluations=count), axis=0)


def own_time(max_fits):
    """Milliseconds a fit on a noisy bowl of 10**12 points."""
    rng = np.random.default_rng(0)
    grid = {f"x{axis}": range(10) for axis in range(12)}
    centre = dict(zip(grid, rng.uniform(0, 9, 12).tolist(), strict=True))

    def score(point, fold):
        return rng.normal() - sum((point[name] - centre[name]) ** 2 for name in grid) / 10

    started = time.process_time()
    search = run_search(Scores(score, 5), grid, max_fits=max_fits)
    return 1000 * (time.process_time() - started) / search.n_fits


def show(measure, target, values, is_met):
    figures = "".join(f"{value:>10.3g}" for value in values)
    print(f"{measure:<50}{target:>9}{figures:<30}  {'met' if is_met else 'MISSED'}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=20)
    default = Path(__file__).resolve().parents[2] / "shared" / "landscapes"
    parser.add_argument("--landscapes", type=Path, default=default, metavar="FOLDER")
    arguments = parser.parse_args()
    if not (arguments.landscapes / "peers.json").is_file():
        parser.error(f"{arguments.landscapes} holds no peers.json.")
    tables = Tables(arguments.landscapes, arguments.seeds)

    print(f"{'Times fewer fits':<50}{'target':>9}{'all':>10}{'tuned on':>10}{'held out':>10}")
    for n_folds, checkpoints in CHECKPOINTS.items():
        everyone = list(tables.peers[f"cv{n_folds}"])
        usual, parzen = tables.curves(n_folds), tables.curves(n_folds, surrogate_type="tpe")
        for title, curves, peers, target in [
            ("beside the best peer", usual, everyone, 1.5),
            ("beside AGS 3.0.0", usual, ["ags_3.0.0"], 5),
            ("TPE beside the best peer", parzen, everyone, 1),
        ]:
            for at in checkpoints:
                ratios = tables.speedups(curves, n_folds, at, peers)
                show(f"{n_folds} folds, {at} fits, {title}", target, ratios, ratios[0] >= target)

    print(f"\n{'Beside the best peer at as many candidates':<50}{'peer':>9}{'flowopt':>10}")
    for count in (25, 50):
        records = [peer["at_candidates"][str(count)] for peer in tables.peers["cv10"].values()]
        best = min(records, key=lambda record: record["regret"])
        regret, fits = tables.at_candidates(count)
        show(f"{count} candidates, regret", best["regret"], [regret], regret <= best["regret"])
        show(f"{count} candidates, fits", round(best["fits"]), [fits], fits < best["fits"])

    print(f"\n{'Own time on 10**12 points, ms a fit':<50}{'target':>9}{'flowopt':>10}")
    for max_fits in (250, 5000):
        milliseconds = own_time(max_fits)
        show(f"{max_fits} fits", 3, [milliseconds], milliseconds < 3)


if __name__ == "__main__":
    main()
