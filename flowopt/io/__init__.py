"""Reading inputs and writing results."""

from .inputs import load_input
from .tables import read_table
from .writing import write_csv

__all__ = ["load_input", "read_table", "write_csv"]
