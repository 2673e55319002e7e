"""Looking into a trained node."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .core import Trainable


class Inspection(Trainable):
    """What a trained node tells about itself: to the results table, the report and the user."""

    def result_columns(self) -> dict[str, Any]:
        """What the trained node adds to its split's row of results."""
        return {}

    def search_records(self) -> list[Any]:
        """The record of each search that training ran."""
        return []

    def get_own_transformation(self) -> Any | None:
        """The linear map that the trained node applies, if it is one."""
        return None

    def get_previous_transformations(self, sample: Any = None) -> list[Any]:
        """The linear maps that this node, or the nodes inside it, apply in turn."""
        self._check_trained()
        own = self.get_own_transformation()
        return [] if own is None else [own]

    def get_sensor_ranking(self) -> list[tuple[str, float]]:
        """Channel names with their weight in the trained node, the least important first."""
        raise NotImplementedError(f"{self.name} does not rank sensors.")

    def stores(self) -> bool:
        """Whether this node, or one inside it, has ``store`` set."""
        return self.store

    def store_state(self, result_dir: str | Path, index: int | str | None = None) -> None:
        """With ``store``, write what was learnt to ``<result_dir>/<name>[_sp<index>].json``."""
        self._check_trained()
        if self.store and (state := self._state()):
            text = json.dumps(state, indent=1, default=_plain)
            self._state_path(result_dir, index, ".json").write_text(text, encoding="utf-8")

    def _state_path(self, result_dir: str | Path, index: int | str | None, suffix: str) -> Path:
        Path(result_dir).mkdir(parents=True, exist_ok=True)
        return Path(result_dir, self.name + ("" if index is None else f"_sp{index}") + suffix)

    def _state(self) -> Mapping[str, Any]:
        """What ``store_state`` writes: by default the fitted attributes that are plain values."""
        return {
            name.removesuffix("_"): value
            for name, value in vars(self).items()
            if name.endswith("_") and isinstance(value, np.ndarray | np.generic | int | float | str)
        }


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
