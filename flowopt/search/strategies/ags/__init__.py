"""Adaptive greedy search: a swarm of climbers on a grid, guided by a shared surrogate."""

from .climber import Climber
from .strategy import AdaptiveSearch
from .swarm import SwarmRecord

__all__ = ["AdaptiveSearch", "Climber", "SwarmRecord"]
