"""The command ``flowopt check``."""

from collections.abc import Sequence
from pathlib import Path

from ..spec import collect_advice
from .loading import read_spec


def check(spec: Path, settings: Sequence[str]) -> None:
    with collect_advice() as remarks:
        variants = read_spec(spec, settings).variants()
    for remark in remarks:
        print(f"note: {remark}")
    print(f"{spec} is valid" + (f", with {len(variants)} settings." if variants[1:] else "."))
