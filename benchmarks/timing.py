"""What the benchmarks have in common."""

import gc
import math
import subprocess
import sys
import time

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def best_times(functions, *, clock=time.perf_counter, seconds=3, most_runs=5):
    """For each function a result and its best time. They take turns, and all run equally often.

    Another turn begins for as long as those so far took less than ``seconds``.
    """
    results, times = {}, {name: [] for name in functions}
    for _ in range(most_runs):
        for name, function in functions.items():
            gc.collect()
            start = clock()
            results[name] = function()
            times[name].append(clock() - start)
        if sum(map(sum, times.values())) > seconds:
            break
    return {name: (results[name], min(times[name])) for name in functions}


def best_time(function, **options):
    """The result and the best time of a function that is not compared with a peer."""
    return best_times({"": function}, **options)[""]


def compile_ahead():
    """Do now what a machine's first large search does in the background, once."""
    for package in ("smo", "tree_builder"):
        subprocess.run([sys.executable, "-m", f"flowopt.engine.families.{package}"], check=True)


def verdict(what, value, *, least=-math.inf, most=math.inf):
    """Print a figure beside its target, and return whether that is met."""
    target = f"at least {least}" if most == math.inf else f"at most {most}"
    is_met = least <= value <= most
    print(f"{what}: {value:.3g} ({target}: {'met' if is_met else 'MISSED'})")
    return is_met
