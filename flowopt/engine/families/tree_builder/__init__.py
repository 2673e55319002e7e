"""A compiled builder that grows scikit-learn's very trees, several times faster.

scikit-learn sorts a node's rows anew for each feature that it tries. Here each feature is ranked
once for all trees, and a node orders its rows by setting bits at their ranks. Quick estimates then
rule out nearly all splits, and only the rest are scored with scikit-learn's arithmetic.

``builder``, ``leaves``, ``records`` and ``loading`` are plain Python, and do not import numba. The
compiled code is, from the top down, in ``growing`` and ``descending``, then ``screening``,
``thresholds``, ``histograms`` and ``splitting``, then ``estimates``, ``criteria``, ``ordering``,
``sorting``, ``frontier``, ``lanes`` and ``primitives``. Running the package compiles and checks it.
"""

from .builder import QuickBuilder, RankedData
from .leaves import can_find_leaves, find_leaves
from .records import CRITERIA

__all__ = ["CRITERIA", "QuickBuilder", "RankedData", "can_find_leaves", "find_leaves"]
