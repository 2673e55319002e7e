"""What the benchmarks have in common."""

import gc
import math
import time

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def best_time(function, *, clock=time.perf_counter, seconds=1.5, most_runs=5):
    """A result, and the time of the fastest of as many runs as begin within ``seconds``."""
    times = []
    while len(times) < most_runs and sum(times) < seconds:
        gc.collect()
        start = clock()
        result = function()
        times.append(clock() - start)
    return result, min(times)


def verdict(what, value, *, least=-math.inf, most=math.inf):
    """Print a figure beside its target, and return whether that is met."""
    target = f"at least {least}" if most == math.inf else f"at most {most}"
    is_met = least <= value <= most
    print(f"{what}: {value:.3g} ({target}: {'met' if is_met else 'MISSED'})")
    return is_met
