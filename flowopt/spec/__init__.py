"""Specs: YAML with line numbers, variables, ``eval(...)``, and the nodes that they describe."""

from .advice import advise, advise_overridden, collect_advice
from .document import load_yaml, parse_yaml

__all__ = ["advise", "advise_overridden", "collect_advice", "load_yaml", "parse_yaml"]
