"""The arrays in which the solver keeps its state, so that it can pause and go on."""

#: ``table`` has a column for each variable. Its first rows hold the variable's value, its upper
#: bound, its class as 1 or -1, the kernel of its sample with itself, and its largest value so far.
ALPHA, BOUND, SIGN, DIAGONAL, PEAK = range(5)
#: How steeply the objective falls as sign times value rises: now, at the start, and the part of it
#: that is due to the variables at their upper bounds.
SLOPE, FIRST_SLOPE, BOUNDED_SLOPE = range(5, 8)
#: 0 if sign times value can rise, or fall; else minus infinity, which bars it from any maximum.
RISE, FALL = range(8, 10)
TABLE_ROWS = 10

#: The rows of ``indices``: a variable's sample, the column where it began, where its row of the
#: kernel is stored once it has moved, and where that row ends in ``recent``, or 0 if not there.
SAMPLE, ORIGIN, PLACE, RECENT_END = range(4)

#: The entries of ``progress``. The variables in use are the first ``ACTIVE`` ones.
ITERATIONS, ACTIVE, UNTIL_SHRINKING, WAS_WIDENED, RECENT_USED, PHASE = range(6)
#: The phases of an iteration. An optimum of the active variables has to be confirmed with all.
STARTING, SELECTING, CONFIRMING = range(3)

#: Why the solver returns, unless it gives the number of a kernel row that it lacks.
CONVERGED, PAUSED = -1, -2
