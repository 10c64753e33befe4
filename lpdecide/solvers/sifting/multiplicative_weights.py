"""Rough duals for a minimax task with many rows and decisions, by multiplicative weights.

An estimation task has a decision for each parameter point. From equal duals, its first LPs only
move each estimate across the grid. A few Bayes rules get close to the optimum for less.
"""

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import MIN_SCALE
from lpdecide._common.validation import FloatArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.table import Table, find_best_decisions
from lpdecide.solvers.certificate.scaling import compute_initial_duals
from lpdecide.tasks.program import Program

_ITERATION_COUNT = 15
_STEP_SIZE, _MAX_DEVIATIONS = 0.35, 3.0
_MIN_DECISIONS, _MIN_USED_FRACTION = 16, 0.5
_MAX_OBSERVATIONS_PER_ROW = 8
_MAX_PRODUCTS = 10_000_000  # With more in each Bayes rule, the LPs are no longer the main cost.


def suits_weighting(program: Program, table: Table) -> bool:
    """Return whether `program` minimises one maximum, over many decisions and a cheap table.

    Many observations, or many that share a few decisions, have near ties that need smoothing.
    """
    (source_count, observation_count), decision_count = table.shape, program.decision_count
    is_minimax = program.auxiliary_matrix.shape[1] == 1 and not program.is_constraint.any()
    is_cheap = source_count * observation_count * decision_count <= _MAX_PRODUCTS
    is_narrow = observation_count <= _MAX_OBSERVATIONS_PER_ROW * program.row_count
    if not (is_minimax and is_cheap and is_narrow and decision_count >= _MIN_DECISIONS):
        return False
    decisions = find_best_decisions(table, program.compute_loss(compute_initial_duals(program)))
    used_count = np.count_nonzero(np.bincount(decisions))
    return bool(used_count >= _MIN_USED_FRACTION * min(observation_count, decision_count))


def estimate_duals_by_weighting(
    program: Program, table: FloatArray, context: SolveContext
) -> tuple[FloatArray, CompactStrategy]:
    """Return the duals with the highest bound, and their Bayes strategy."""
    duals, candidates = compute_initial_duals(program), []
    for iteration in range(_ITERATION_COUNT):
        context.count_pass(table.shape[1])
        decisions = find_best_decisions(table, program.compute_loss(duals))
        strategy = CompactStrategy.from_decisions(decisions, program.decision_count)
        context.count_pass(table.shape[1])
        activities = program.compute_activities(strategy.compute_confusion(table))
        candidates.append((duals @ activities, duals, strategy))
        weights, rows = duals[1:] / duals[1:].sum(), activities[1:]
        deviations = rows - weights @ rows
        spread = weights @ np.abs(deviations)
        limit = _MAX_DEVIATIONS * spread
        steps = deviations.clip(-limit, limit) / max(spread, MIN_SCALE)
        factors = np.exp(_STEP_SIZE / np.sqrt(1 + iteration) * np.append(0.0, steps))
        if (projected := program.auxiliary.project_duals(duals * factors)) is None:
            break
        duals = projected
    return max(candidates, key=lambda candidate: candidate[0])[1:]
