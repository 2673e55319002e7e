"""Scores chains of nodes on folds, and never computes the same thing twice."""

from .engine import Engine
from .journal import Codec
from .problem import Problem, Stage

__all__ = ["Codec", "Engine", "Problem", "Stage"]
