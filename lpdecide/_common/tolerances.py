"""The tolerances that decide what counts as correct. Constants that only tune speed are local."""

import sys

MACHINE_EPSILON = sys.float_info.epsilon

OPTIMALITY_TOLERANCE = 1e-6
"""The relative gap, on either side, and the relative violation that a proved strategy may have."""

ROUNDING_TOLERANCE = 1e-14
"""The error of a computed sum, relative to the magnitudes of its terms."""

STRICT_FEASIBILITY_TOLERANCE = 4e-14
"""The relative violation that `solve` allows its own answer.

Duals bound the optimum only from below. Near a kink, or between nearly dependent rows, any
violation above rounding may put the value far below the optimum while the duals show no gap.
"""

MAX_ROUNDING_ALLOWANCE = 1e-9
"""The largest gap that rounding excuses, relative to the coefficients of the objective."""

PRIMAL_FEASIBILITY_TOLERANCE = 5e-10
"""The relative violation up to which a solver treats the constraints as satisfied."""

TARGET_GAP = 5e-10
"""The relative gap at which the solvers stop improving a strategy."""

ACCEPTABLE_GAP = 1e-7
"""The relative gap that is not worth a second LP at the same scales."""

NEGLIGIBLE_CHANGE = 2e-11
"""The relative increase of a row that postsolve may cause."""

BOUNDARY_MARGIN = 1e-8
"""The relative margin on the nearest feasible limits. At the boundary the duals are unbounded."""

MIP_GAP = 5e-7
"""The relative gap at which branch and bound stops."""

MIP_FEASIBILITY_TOLERANCE = 1e-9
"""The relative violation that a deterministic strategy may have."""

MIN_SCALE = 1e-300
"""Relative to a row's coefficients, smaller numbers have too few digits to serve as a scale."""
