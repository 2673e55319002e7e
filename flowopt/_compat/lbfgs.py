"""SciPy's L-BFGS routine with scikit-learn's settings, without the wrappers around each step."""

from collections.abc import Callable

import numpy as np
import scipy
from scipy import optimize
from scipy.linalg import lapack

from .versions import minor_release

#: Gives the value at a point, and writes the gradient into its second argument.
Objective = Callable[[np.ndarray, np.ndarray], float]

#: The releases whose routine is known to take the arrays below. It is compiled code that trusts
#: their sizes, so any other release is called through its public function.
_HAS_KNOWN_ROUTINE = (1, 15) <= minor_release(scipy.__version__) <= (1, 18) and not getattr(
    lapack, "HAS_ILP64", False
)
#: The routine's requests and verdicts.
_NEW_POINT, _EVALUATE, _CONVERGED = 1, 3, 4
#: SciPy's and scikit-learn's settings.
_MEMORY, _MOST_EVALUATIONS, _LINE_STEPS, _LEAST_GAIN = 10, 15_000, 50, 64.0


def minimize(
    objective: Objective, size: int, tol: float, max_iter: int
) -> tuple[np.ndarray, int, bool]:
    """The point that it reaches from zero, a bound on its iterations, and whether it converged."""
    method = _by_routine if _HAS_KNOWN_ROUTINE else _by_public_function
    return method(objective, size, tol, max_iter)


def _by_public_function(
    objective: Objective, size: int, tol: float, max_iter: int
) -> tuple[np.ndarray, int, bool]:
    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        gradient = np.empty(size)
        return objective(point, gradient), gradient

    least_gain = _LEAST_GAIN * np.finfo(float).eps
    options = {"maxiter": max_iter, "maxls": _LINE_STEPS, "gtol": tol, "ftol": least_gain}
    found = optimize.minimize(
        value_and_gradient, np.zeros(size), method="L-BFGS-B", jac=True, options=options
    )
    return found.x, found.nit, found.success


def _by_routine(
    objective: Objective, size: int, tol: float, max_iter: int
) -> tuple[np.ndarray, int, bool]:
    setulb = optimize._lbfgsb.setulb
    point, gradient, bounds, value = np.zeros(size), np.zeros(size), np.zeros(size), 0.0
    floats = np.zeros((2 * _MEMORY + 5) * size + (11 * _MEMORY + 8) * _MEMORY)
    unbounded, integers, task, flags, counters, line_task = (
        np.zeros(length, np.int32) for length in (size, 3 * size, 2, 4, 44, 2)
    )
    limits = (bounds, bounds, unbounded)
    state = (floats, integers, task, flags, counters, np.zeros(29), _LINE_STEPS, line_task)
    n_steps = n_evaluations = 0
    while True:
        setulb(_MEMORY, point, *limits, value, gradient, _LEAST_GAIN, tol, *state)
        if task[0] == _EVALUATE:
            value, n_evaluations = objective(point, gradient), n_evaluations + 1
            continue
        n_steps += 1
        if task[0] != _NEW_POINT or n_steps >= max_iter or n_evaluations > _MOST_EVALUATIONS:
            return point, n_steps, task[0] == _CONVERGED
