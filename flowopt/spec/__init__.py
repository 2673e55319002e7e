"""Specs: YAML with line numbers, variables, ``eval(...)``, and the nodes that they describe."""

from .advice import advise, collect_advice
from .document import load_yaml, parse_yaml

__all__ = ["advise", "collect_advice", "load_yaml", "parse_yaml"]
