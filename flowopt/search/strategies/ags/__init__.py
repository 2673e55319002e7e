"""Adaptive greedy search: a swarm of climbers on a grid, guided by a shared surrogate."""

from .climber import Climber
from .options import AGSOptions
from .swarm import SwarmRecord

__all__ = ["AGSOptions", "Climber", "SwarmRecord"]
