"""One HiGHS instance that follows a growing LP, and restarts each solve from its basis."""

import numpy as np

from lpdecide._common.highs import (
    PRECISE_OPTIONS,
    Options,
    create_highs,
    solve_loaded,
    to_compressed_rows,
)
from lpdecide._common.linear_program import GrowingLP, LPSolution, RowBlock
from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.validation import FloatArray

DEFAULT_TOLERANCES: Options = {
    "primal_feasibility_tolerance": 1e-7,
    "dual_feasibility_tolerance": 1e-7,
}
"""Those of HiGHS, which even an ill-conditioned basis can meet."""


class WarmSimplex:
    """The simplex method on `lp`, starting from `initial_duals` for its first rows.

    The dual simplex method starts from duals of 0. Moving `initial_duals @ matrix` into the costs,
    with a priced slack column for each of their rows, makes those stand for `initial_duals`.
    """

    def __init__(
        self, lp: GrowingLP, initial_duals: FloatArray, perturb_costs: bool = False
    ) -> None:
        self._lp, self._loaded_block_count = lp, 0
        # HiGHS chooses the primal simplex method where only columns were added, else the dual one.
        options: Options = {
            "simplex_strategy": 0,
            "dual_simplex_cost_perturbation_multiplier": float(perturb_costs),
        }
        self._highs = create_highs({**PRECISE_OPTIONS, **options})
        self._shift = np.append(initial_duals, np.zeros(lp.row_count - len(initial_duals)))
        rows = np.flatnonzero(self._shift)
        self._slacks = slice(lp.column_count, lp.column_count + len(rows))
        self._load_new_blocks()
        slacks = to_compressed_rows(SparseMatrix.from_indices(rows, lp.row_count))
        lower, upper = np.zeros(len(rows)), np.full(len(rows), np.inf)
        self._highs.addCols(len(rows), self._shift[rows], lower, upper, *slacks)

    def solve(
        self, context: SolveContext, is_precise: bool, max_iterations: float
    ) -> tuple[LPSolution | None, float]:
        """Solve the LP as it now stands, and return its solution with the largest residual."""
        self._load_new_blocks()
        if self._highs.getNumRow() != self._lp.row_count:
            return None, np.inf  # HiGHS refuses rows with an entry of 1e15 or more.
        for name, default in DEFAULT_TOLERANCES.items():
            self._highs.setOptionValue(name, PRECISE_OPTIONS[name] if is_precise else default)
        solution, residual = solve_loaded(self._highs, context, max_iterations)
        if solution is not None:
            solution.duals[: len(self._shift)] += self._shift
            x = np.append(solution.x[: self._slacks.start], solution.x[self._slacks.stop :])
            solution = LPSolution(x, solution.duals)
        return solution, residual

    def _load_new_blocks(self) -> None:
        lp, highs, slacks = self._lp, self._highs, self._slacks
        blocks = lp.blocks[self._loaded_block_count :]
        if not blocks:
            return
        shift = np.append(self._shift, np.zeros(lp.row_count - len(self._shift)))
        for block in blocks:
            count, starts, indices, values = to_compressed_rows(block.entries)
            if not isinstance(block, RowBlock):
                costs = block.costs + block.entries @ shift
                highs.addCols(
                    len(costs), costs, block.lower, block.upper, count, starts, indices, values
                )
                continue
            duals = shift[highs.getNumRow() :][: len(block.bounds)]
            indices[indices >= slacks.start] += slacks.stop - slacks.start
            lower = np.where(duals > 0, block.bounds, -np.inf)
            highs.addRows(len(lower), lower, block.bounds, count, starts, indices, values)
            if count and duals.any():
                columns = np.arange(highs.getNumCol(), dtype=np.int32)
                costs = highs.getCols(len(columns), columns)[2] + duals @ block.entries
                highs.changeColsCost(len(columns), columns, costs)
        self._loaded_block_count = len(lp.blocks)
