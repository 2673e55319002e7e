"""Compiles the tree builder, compares it with scikit-learn's, and stores the code and a verdict."""

import os
import sys

from .checking import compile_and_check
from .loading import PASSED

if __name__ == "__main__":
    if hasattr(os, "nice"):  # the search that started this process comes first
        os.nice(5)
    verdict = compile_and_check()
    print(verdict)
    sys.exit(verdict != PASSED)
