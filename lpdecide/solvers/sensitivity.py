"""Shadow prices: how fast the value falls as a class's limit is relaxed."""

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.validation import FloatArray
from lpdecide.models.table import Table, compute_costs, map_chunks
from lpdecide.solvers.certificate.duality import DualBound
from lpdecide.solvers.sifting.method import solve_by_sifting
from lpdecide.tasks.operator import OuterProductOperator, stack_operators
from lpdecide.tasks.program import Program

# A solver sees a dual through dual x limit, relative to the value. Smaller products are rounding.
_MIN_RESOLVED_PRODUCT = 1e-8
_MIN_PRODUCT_PER_GAP = 1e5
_MIN_ORDINARY_LIMIT = 1e-3
_MIN_CAPACITY = 1e-280


def compute_shadow_price(
    program: Program, table: Table, bound: DualBound, rows: list[int]
) -> float:
    """Compute the shadow price of one limit on an error, which has a row for each intervention."""
    limit, dual = -float(program.offsets[rows[0]]), float(bound.duals[rows].sum())
    # The gap bounds the error of dual x limit.
    is_accurate = limit >= _MIN_ORDINARY_LIMIT or dual * limit > _MIN_PRODUCT_PER_GAP * bound.gap
    if is_accurate and dual * limit > _MIN_RESOLVED_PRODUCT * bound.size:
        return dual
    if limit >= _MIN_ORDINARY_LIMIT or bound.evaluation.value == 0:
        return 0.0
    price = _solve_knapsack_dual(_list_knapsack_items(program, table, bound.duals, rows), limit)
    return min(price, dual) if limit else price


def _list_knapsack_items(
    program: Program, table: Table, duals: FloatArray, rows: list[int]
) -> FloatArray:
    """List what an error gains at the other duals, then each row's weight, wherever it gains."""
    others = np.delete(np.arange(program.row_count), rows)
    loss = program.select_rows(others).compute_loss(duals[others])
    errors = np.array([program.coefficients.get_row(row) for row in rows])

    def list_items(chunk: FloatArray) -> FloatArray:
        costs = compute_costs(chunk, loss)
        error_free = np.where(compute_costs(chunk, errors.sum(axis=0)) == 0, costs, np.inf)
        gains = error_free.min(axis=0) - costs.min(axis=0)
        return np.asarray(np.vstack([gains, errors.max(axis=2) @ chunk])[:, gains > 0])

    return np.hstack(map_chunks(list_items, table, height=program.decision_count))


def _solve_knapsack_dual(items: FloatArray, limit: float) -> float:
    """Find the dual of the limit in the continuous knapsack problem over `items`."""
    is_forced = np.isinf(items[0])  # by another class's limit of 0
    capacities, items = limit - items[1:, is_forced].sum(axis=1), items[:, ~is_forced]
    # At a limit of 0, the slope is that of any limit too small to take a whole item.
    smallest = max(items[1:].max(axis=0).min(initial=1.0) / 2, _MIN_CAPACITY)
    capacities = np.where(capacities > 0, capacities, smallest)
    while items.size:
        iterate = solve_by_sifting(_build_knapsack_program(capacities), items, SolveContext())
        duals, is_taken = iterate.lp_duals[1:], iterate.strategy.codes == 1
        if duals @ capacities > _MIN_RESOLVED_PRODUCT * iterate.bound.size or not is_taken.any():
            return float(duals.sum())
        # The best items hide the dual of the rest, which are solved again without them.
        is_taken &= items[0] >= _MIN_RESOLVED_PRODUCT * items[0, is_taken].max()
        capacities = np.maximum(capacities - items[1:, is_taken].sum(axis=1), _MIN_CAPACITY)
        items = items[:, ~is_taken]
    return 0.0


def _build_knapsack_program(capacities: FloatArray) -> Program:
    """Maximise the gain from decision 1, while each row's weights stay within its capacity."""
    count = 1 + len(capacities)
    loss = np.column_stack([np.zeros(count), np.append(-1.0, np.ones(len(capacities)))])
    operator = stack_operators(
        [OuterProductOperator(SparseMatrix.from_indices(np.arange(count), count), loss)]
    )
    offsets = np.append(0.0, -capacities)
    return Program(
        operator, SparseMatrix.zeros(count, 0), offsets, np.arange(count) > 0, np.abs(offsets)
    )
