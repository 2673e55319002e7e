"""Compiles the tree builder, compares it with scikit-learn's, and stores the code and a verdict."""

from ..loading import compile_in_background
from .checking import compile_and_check

if __name__ == "__main__":
    compile_in_background(compile_and_check)
