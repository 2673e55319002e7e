"""Exhaustive search."""

from ..loop import Search
from ..space import Space
from .base import Strategy


class GridSearch(Strategy):
    """Tries every point of the space. It has no options beyond those of every strategy."""

    is_exhaustive = True

    def check(self, space: Space) -> None:
        super().check(space)
        space.count_points()

    def most_fits(self, space: Space, n_folds: int) -> int:
        return space.count_points() * n_folds

    def explore(self, search: Search, space: Space) -> None:
        alternatives = (i for i, size in enumerate(space.grid_sizes()) for _ in range(size))
        self.evaluate_in_order(search, space.points(), alternatives)
        self.complete_leaders(search, space)
