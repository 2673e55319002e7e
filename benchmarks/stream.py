"""The time that chain.stream() takes for a chunk of a live signal: python benchmarks/stream.py"""

from time import thread_time

import numpy as np
from threadpoolctl import threadpool_limits

from flowopt import NodeChain, Recordings

CHANNELS, RATE, CHUNK, MINUTES = 32, 500, 25, 5
CHAIN = """
- node: Average_Reference
- node: Butterworth_Filter
  parameters: {pass_band: [1, 12], zero_phase: False, target_frequency: 50}
- node: EEG_Source
  parameters:
    window_defs:
      standard: {classname: Standard, markername: S 1, startoffsetms: -100, endoffsetms: 700}
      target: {classname: Target, markername: S 2, startoffsetms: -100, endoffsetms: 700}
- node: Baseline_Correction
- node: xDAWN
  parameters: {retained_channels: 4}
- node: Time_Domain_Features
- node: Shrinkage_LDA
"""


def main() -> None:
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(CHANNELS, 60 * MINUTES * RATE))
    positions = np.arange(RATE, signal.shape[1], RATE // 4)
    markers = dict(zip(positions.tolist(), rng.choice(["S 1", "S 2"], len(positions)), strict=True))
    recording = Recordings([signal], [(list(markers.values()), positions)], sfreq=RATE)
    stream = NodeChain.from_yaml(CHAIN).fit(recording).stream()
    times: dict[bool, list[float]] = {True: [], False: []}
    for start in range(0, signal.shape[1], CHUNK):
        events = [(markers[at], at - start) for at in range(start, start + CHUNK) if at in markers]
        began = thread_time()
        predictions = stream.push(signal[:, start : start + CHUNK], events)
        times[len(predictions) > 0].append(1000 * (thread_time() - began))
    for completes, kind in ((True, "that completes a window"), (False, "that does not")):
        median, high = np.percentile(times[completes], [50, 99])
        print(f"A chunk {kind}: median {median:.2f} ms, 99th percentile {high:.2f} (target 2 ms)")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
