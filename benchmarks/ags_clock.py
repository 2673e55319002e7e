"""The CPU time that Optuna and FLAML need to match what AGS finds in 9 s, on real fits.

    python benchmarks/ags_clock.py --seeds 3 --traces FOLDER

All tuners run in this process, one after the other, and every clock that they read is replaced by
its CPU time. So other work on the machine does not change the result. The peers' traces are kept
in ``--traces``, and are run only once.
"""

import argparse
import json
import os
import time
import warnings
from pathlib import Path

# These must be set before the libraries are imported.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
time.monotonic = time.perf_counter = time.time = time.process_time

import numpy as np  # noqa: E402
import races  # noqa: E402
from timing import verdict  # noqa: E402

OURS, THEIRS = 9, 30
PEERS = {"optuna": races.run_optuna, "flaml": races.run_flaml}
MOMENTS = np.arange(0.25, THEIRS + 0.1, 0.25)


def peer_trace(peer, name, heat, folder):
    file = folder / f"{name}, {peer}, {THEIRS} s, seed {heat.seed}.json"
    if not file.exists():
        file.write_text(json.dumps(PEERS[peer](heat, THEIRS), default=lambda x: x.item()))
    return json.loads(file.read_text())


def best_until(trace, moment):
    """The entry with the best score among those that were finished by then."""
    finished = (entry for entry in trace if entry[0] <= moment)
    return max(finished, key=lambda entry: entry[1], default=(moment, -np.inf, None))


def run_race(name, race, arguments):
    """Our regrets, each peer's at all moments, and our winners' leads on the unseen rows.

    Regret is 0 at the best score that anyone found on the folds, and 1 at the median of Optuna's
    random start. The leads, over Optuna with three times the time, are on the same scale.
    """
    heats = [races.Heat(race, seed, arguments.tables) for seed in range(arguments.seeds)]
    ours = [races.run_flowopt(heat, OURS)[0] for heat in heats]
    traces = {p: [peer_trace(p, name, heat, arguments.traces) for heat in heats] for p in PEERS}
    bests = [
        max(entry[1] for entry in [own, *traces["optuna"][seed], *traces["flaml"][seed]])
        for seed, own in enumerate(ours)
    ]
    scale = np.mean(bests) - np.median([e[1] for trace in traces["optuna"] for e in trace[:5]])

    def regret(score, seed):
        return min((bests[seed] - score) / scale, 1)

    results = {"ours": [regret(own[1], seed) for seed, own in enumerate(ours)], "unseen": []}
    for peer, each in traces.items():
        results[peer] = [
            [regret(best_until(trace, moment)[1], seed) for moment in MOMENTS]
            for seed, trace in enumerate(each)
        ]
    for heat, (_, score, params), trace in zip(heats, ours, traces["optuna"], strict=True):
        assert np.isclose(score, heat.score(params, heat.folds), rtol=1e-12), "an inexact winner"
        rival = best_until(trace, 3 * OURS)[2]
        results["unseen"].append((heat.unseen_score(params) - heat.unseen_score(rival)) / scale)
    results["seconds"] = [own[0] for own in ours]
    return results


def describe(title, results):
    at_ours = MOMENTS.searchsorted(OURS)
    curves = {peer: np.mean(results[peer], axis=0) for peer in PEERS}
    theirs = "; ".join(f"{peer} {c[at_ours]:.3f}, {c[-1]:.3f}" for peer, c in curves.items())
    print(
        f"{title}: regret {np.mean(results['ours']):.3f} in {min(results['seconds']):.1f} to "
        f"{max(results['seconds']):.1f} s. After {OURS} and {THEIRS} s: {theirs}. "
        f"Lead on unseen rows {np.mean(results['unseen']):+.3f}",
        flush=True,
    )


def summarize(title, all_results):
    pooled = {key: [row for each in all_results for row in each[key]] for key in all_results[0]}
    describe(title, pooled)
    for peer in PEERS:
        reached = MOMENTS[np.mean(pooled[peer], axis=0) <= np.mean(pooled["ours"])]
        ratio = min(reached, default=THEIRS) / np.mean(pooled["seconds"])
        verdict(f"  times sooner than {peer}{'' if len(reached) else ', at least'}", ratio, least=3)
    error = np.std(pooled["unseen"], ddof=1) / np.sqrt(len(pooled["unseen"]))
    verdict(f"  lead on unseen rows, give or take {error:.3f}", np.mean(pooled["unseen"]), least=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--traces", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--only", choices=["tuned on", "held out"])
    default = Path(__file__).resolve().parents[2] / "shared" / "tables"
    parser.add_argument("--tables", type=Path, default=default, metavar="FOLDER")
    arguments = parser.parse_args()
    arguments.traces.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for title, group in {"tuned on": races.TUNED_ON, "held out": races.HELD_OUT}.items():
        if arguments.only in (None, title):
            all_results = []
            for name, race in group.items():
                all_results.append(run_race(name, race, arguments))
                describe(name, all_results[-1])
            summarize(f"All that were {title}", all_results)


if __name__ == "__main__":
    main()
