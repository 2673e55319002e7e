"""Reading inputs and writing results."""

from .inputs import load_input
from .writing import write_csv

__all__ = ["load_input", "write_csv"]
