"""Scores chains of nodes on folds, and never computes the same thing twice."""

from .engine import Engine
from .problem import Problem, Stage

__all__ = ["Engine", "Problem", "Stage"]
