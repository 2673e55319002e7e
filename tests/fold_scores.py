"""Searches without data: the scores come from a function."""

import math

from flowopt.search.trial import Outcome


class FoldScores:
    """An evaluator from ``score(point, fold)``. It remembers what it was asked."""

    def __init__(self, score, n_folds):
        self.score, self.n_folds, self.asked = score, n_folds, []

    @classmethod
    def table(cls, rows):
        """The point ``{"i": i}`` scores ``rows[i]``."""
        return cls(lambda point, fold: rows[point["i"]][fold], len(rows[0]))

    def __call__(self, jobs, deadline=math.inf):
        self.asked += [(tuple(point.items()), fold) for point, fold in jobs]
        return [Outcome(float(self.score(point, fold))) for point, fold in jobs]
