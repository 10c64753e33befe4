"""Re-solve a growing LP by the simplex method, with an interior-point phase if that is slow."""

from functools import cached_property

import numpy as np

from lpdecide._common.highs import ACCURATE_RESIDUAL, get_max_iterations, solve_lp
from lpdecide._common.linear_program import GrowingLP, LPSolution
from lpdecide._common.runtime import SolveContext
from lpdecide._common.validation import FloatArray
from lpdecide.solvers.lp.interior_point import InteriorPointPath
from lpdecide.solvers.lp.simplex import DEFAULT_TOLERANCES, WarmSimplex

_WARM_FRACTION, _POLISHING_FRACTION = 0.3, 0.1  # of the usual iteration limit
_MIN_INTERIOR_ROWS, _MIN_BINDING_ROWS = 60, 20
_MIN_INTERIOR_ERROR = 1e-5  # With a smaller error, the simplex method is nearly done.
_ITERATIONS_PER_ROW = 5  # A warm start that is not degenerate takes fewer.
_PHASE_ITERATIONS = 25  # those of an interior-point solve from scratch


class HighsSession:
    """Solves `lp` again after each growth. `initial_duals`, of its first rows, only affect speed.

    If `may_restart`, an LP on which the warm start fails is solved by other methods. The
    interior-point phase begins once one LP has taken the simplex method more work than a warm start
    should, and more than an interior-point solve. Work is counted, not timed, so the answer does
    not depend on the machine's load. If `is_cold`, the duals are too poor to try a warm start.
    """

    def __init__(
        self,
        lp: GrowingLP,
        initial_duals: FloatArray | None = None,
        may_restart: bool = True,
        is_cold: bool = False,
    ) -> None:
        self._lp, self._may_restart, self._solved_block_count = lp, may_restart, 0
        self._initial_duals = np.empty(0) if initial_duals is None else initial_duals
        self._path: InteriorPointPath | None = None
        self._binding_count = lp.row_count  # in the last solution
        self._may_switch, self._is_cold = may_restart, is_cold

    @cached_property
    def _simplex(self) -> WarmSimplex:
        return WarmSimplex(self._lp, self._initial_duals)

    def solve(self, context: SolveContext, error: float = 0.0) -> LPSolution | None:
        """Solve the LP as it now stands. Return None if no optimum is found.

        `error` is the relative error that the caller's last answer had. The larger it is, the less
        accurate this one may be, and 0 asks for the tightest tolerances.
        """
        context.check_deadline()
        if (solution := self._find_solution(context, error)) is not None:
            self._binding_count = int(np.count_nonzero(solution.duals[~self._lp.is_convexity]))
        return solution

    def _find_solution(self, context: SolveContext, error: float) -> LPSolution | None:
        lp = self._lp
        is_polishing = not error and self._solved_block_count == len(lp.blocks)
        fraction = _POLISHING_FRACTION if is_polishing else _WARM_FRACTION
        max_iterations = fraction * get_max_iterations(lp.row_count, lp.column_count)
        self._solved_block_count = len(lp.blocks)
        row_count = int(np.count_nonzero(~lp.is_convexity))
        is_large = row_count >= _MIN_INTERIOR_ROWS
        has_many_binding = self._binding_count >= _MIN_BINDING_ROWS
        if self._may_switch and error > _MIN_INTERIOR_ERROR and is_large and has_many_binding:
            limit = max(
                _ITERATIONS_PER_ROW * row_count,
                _PHASE_ITERATIONS * _estimate_cost_ratio(lp, row_count),
            )
            if not self._is_cold:
                solution, residual = self._simplex.solve(context, False, min(limit, max_iterations))
                if residual <= ACCURATE_RESIDUAL:
                    return solution
            self._path, self._may_switch = InteriorPointPath(lp), False
        if self._path is not None:
            if (solution := self._path.reduce_error(error, context)) is not None:
                return solution
            # Duals this close to the optimum leave many ties, which stall an unperturbed method.
            self._simplex = WarmSimplex(lp, self._path.get_solution().duals, perturb_costs=True)
            self._path = None
        solution, residual = self._simplex.solve(context, not error, max_iterations)
        # While rows or columns are missing, any solution serves to find them.
        is_usable = solution is not None if error else residual <= ACCURATE_RESIDUAL
        if is_usable or is_polishing or not self._may_restart:
            return solution
        # On a large LP, the primal simplex method from scratch is too slow to go first.
        is_primal_first = solution is None and not is_large
        options = DEFAULT_TOLERANCES if error else {}
        return solve_lp(lp.to_linear_program(), context, options, is_primal_first) or solution


def _estimate_cost_ratio(lp: GrowingLP, row_count: int) -> float:
    """Estimate how many simplex iterations take as long as one interior-point iteration.

    The unit is one nonzero in a simplex iteration. BLAS does about 60 products in that time.
    """
    products = row_count**2 * (lp.column_count + 2.5 * row_count)
    interior = products / 60 + 3 * row_count * lp.column_count + 200_000
    return interior / (lp.entry_count + 13_000)
