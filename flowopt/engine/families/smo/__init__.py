"""A solver for support vector machines that takes libsvm's very steps, in less time.

The method is sequential minimal optimization with second-order selection and shrinking (Fan, Chen
and Lin, JMLR 6, 2005). It stops at a tolerance, so equal scores need equal rounding and equal ties.

``choice`` is plain Python, and does not import numba. From the top down, the rest is ``machine``,
``dual``, ``matrices``, and the compiled ``probabilities`` and ``steps``. Running the package
compiles and checks it.
"""
