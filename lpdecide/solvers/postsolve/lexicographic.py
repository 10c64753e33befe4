"""Among the optimal strategies, minimise the sum of the rows whose dual is 0."""

from functools import partial

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.tolerances import (
    ACCEPTABLE_GAP,
    OPTIMALITY_TOLERANCE,
    ROUNDING_TOLERANCE,
    TARGET_GAP,
)
from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.solution import NoSolutionError
from lpdecide.models.table import (
    Table,
    append_sources,
    compute_masses,
    map_costs,
    select_columns,
    subtract_row_minima,
)
from lpdecide.solvers.lp.backends import HIGHS_WITHOUT_RESTARTS
from lpdecide.solvers.lp.pivots import Pivots, iterate_pivot_entries
from lpdecide.solvers.lp.separation import MAX_ROWS_WITHOUT_GENERATION
from lpdecide.solvers.sifting.aggregation import solve_by_aggregation
from lpdecide.tasks.operator import OuterProductOperator, stack_operators
from lpdecide.tasks.program import Evaluation, Program


def solve_lexicographic_stage(
    program: Program,
    table: Table,
    strategy: CompactStrategy,
    duals: FloatArray,
    slack_weights: FloatArray,
    tie_tolerance: float,
    context: SolveContext,
) -> CompactStrategy:
    """Minimise the rows with a dual of 0, by changing only decisions that tie under `duals`.

    `slack_weights` holds the inverse scale of those rows, and 0 for the others.
    """
    context.count_pass(table.shape[1])
    loss = subtract_row_minima(program.compute_loss(duals))
    find_ties = partial(_find_ties, strategy.mixtures, tie_tolerance)
    parts = map_costs(find_ties, table, loss, strategy.codes)
    free = np.flatnonzero(np.concatenate([is_free for is_free, _ in parts]))
    if not len(free):
        return strategy
    likelihoods, is_allowed = select_columns(table, free), np.hstack([mask for _, mask in parts])
    if not (has_mass := compute_masses(likelihoods) > 0).all():
        free, is_allowed = free[has_mass], is_allowed.compress(has_mass, axis=1)
        likelihoods = select_columns(likelihoods, np.flatnonzero(has_mass))
    start = strategy.take_observations(free)
    # Where the objective is nearly flat, the LP may leave a decision that is not the minimum.
    is_minimal = all(
        map_costs(partial(_has_minimal_costs, tie_tolerance), likelihoods, loss, start.get_modes())
    )
    if is_minimal and _is_unique_optimum(program, likelihoods, start, is_allowed, duals):
        return strategy
    context.count_pass(table.shape[1])
    confusion = strategy.compute_confusion(table)
    waste = subtract_row_minima(program.coefficients.apply_adjoint(slack_weights))
    if (waste * confusion).sum() <= tie_tolerance:
        return strategy
    decisions = np.flatnonzero(is_allowed.any(axis=1))
    objective = program.coefficients.apply_adjoint(np.sign(slack_weights))
    evaluation = program.evaluate(confusion)
    second = _build_second_program(
        program, evaluation, confusion, start.compute_confusion(likelihoods), objective, decisions
    )
    # Each decision gets a further source, present where the decision is not allowed.
    extended = append_sources(likelihoods, ~is_allowed[decisions])
    start = start.select_decisions(decisions)
    # The binding rows still bind, and their duals leave the tied decisions tied.
    weight = np.abs(objective).max() / (program.objective_norm or 1.0)
    initial_duals = np.hstack([1.0, weight * duals[program.coefficient_norms > 0], 0.0])
    try:
        iterate = solve_by_aggregation(
            second, extended, initial_duals, start, context, backend=HIGHS_WITHOUT_RESTARTS
        )
    except NoSolutionError:
        return strategy
    # The proof of a barely feasible or barely positive optimum cannot absorb a violation.
    increase = initial_duals[1:] @ iterate.bound.evaluation.rows[1:].clip(0) / weight
    rounding = ROUNDING_TOLERANCE / 4 * (duals @ evaluation.row_magnitudes)
    max_increase = ACCEPTABLE_GAP * abs(evaluation.value) + rounding
    if increase > max_increase or iterate.bound.evaluation.residual > 1:
        return strategy
    answer = iterate.strategy
    mixtures = np.zeros((len(answer.mixtures), program.decision_count))
    mixtures[:, decisions] = answer.mixtures
    codes = np.append(decisions, program.decision_count + np.arange(len(mixtures)))[answer.codes]
    return strategy.replace_observations(free, CompactStrategy(codes, mixtures))


def _find_ties(
    mixtures: FloatArray, tolerance: float, costs: FloatArray, codes: IndexArray
) -> tuple[BoolArray, BoolArray]:
    """Mark the observations with several optimal decisions, and then those decisions."""
    chunk = CompactStrategy(codes, mixtures)
    current = _take_costs(costs, chunk.get_modes())
    is_allowed = costs - current <= tolerance * current
    randomised = chunk.randomised
    is_allowed[:, randomised] |= chunk.mixtures[codes[randomised] - chunk.decision_count].T > 0
    is_free = is_allowed.sum(axis=0, dtype=np.min_scalar_type(len(costs))) > 1
    return is_free, is_allowed.compress(is_free, axis=1)


def _has_minimal_costs(tolerance: float, costs: FloatArray, decisions: IndexArray) -> bool:
    current = _take_costs(costs, decisions)
    return bool((costs.min(axis=0) >= (1 - tolerance) * current).all())


def _take_costs(costs: FloatArray, decisions: IndexArray) -> FloatArray:
    """Take each observation's cost of its decision, faster than indexing by two arrays."""
    return costs.take(decisions * len(decisions) + np.arange(len(decisions)))


def _is_unique_optimum(
    program: Program,
    likelihoods: Table,
    start: CompactStrategy,
    is_allowed: BoolArray,
    duals: FloatArray,
) -> bool:
    """Return whether the binding rows determine every allowed pivot, as at a regular vertex."""
    rows, modes = np.flatnonzero(duals), start.get_modes()
    pivot_count = np.count_nonzero(is_allowed) - len(modes)
    if not 0 < pivot_count <= len(rows):
        return not pivot_count
    pivots = Pivots.from_mask(is_allowed.T)
    pivots = pivots[pivots.decisions != modes[pivots.observations]]
    operator = program.coefficients.select_rows(rows).scale_rows(duals[rows])
    blocks = iterate_pivot_entries(operator, likelihoods, pivots, modes[pivots.observations])
    matrix = np.hstack([entries for _, entries in blocks])
    if not (norms := np.abs(matrix).max(axis=0)).all():
        return False
    return bool(np.linalg.matrix_rank(matrix / norms, OPTIMALITY_TOLERANCE / 1000) == pivot_count)


def _build_second_program(
    program: Program,
    evaluation: Evaluation,
    confusion: FloatArray,
    movable: FloatArray,
    objective: FloatArray,
    decisions: IndexArray,
) -> Program:
    """Minimise `objective` over the free observations, which now contribute `movable`.

    The auxiliary variables keep their values. No constraint may rise above 0, nor the value
    noticeably.
    """
    source_count = len(confusion)
    rows = np.flatnonzero(program.coefficient_norms)
    operator = program.coefficients.select_rows(rows)
    offsets = np.append(0.0, np.minimum(evaluation.rows[1:], 0))[rows] - operator.apply(movable)
    # An epigraph row may be loosened only if its variable feeds no constraint.
    if not program.has_constrained_auxiliary and program.row_count > MAX_ROWS_WITHOUT_GENERATION:
        # Hundreds of nearly parallel rows that must all stay tight stall the simplex method.
        offsets -= TARGET_GAP / 4 * abs(evaluation.value) * ~program.is_constraint[rows]
    forbidden = np.eye(source_count + len(decisions), len(decisions), -source_count)
    blocks = [
        OuterProductOperator.from_row(objective[:, decisions]),
        operator.select_decisions(decisions),
        OuterProductOperator.from_row(forbidden),
    ]
    # Without constraints, a violation only raises the value, which the caller checks.
    has_constraints = program.is_constraint.any()
    fixed_magnitude = (np.abs(objective) * np.maximum(confusion - movable, 0)).sum()
    return Program(
        coefficients=stack_operators(blocks),
        auxiliary_matrix=SparseMatrix.zeros(len(rows) + 2, 0),
        offsets=np.hstack([0, offsets, 0]),
        is_constraint=np.arange(len(rows) + 2) > 0,
        offset_magnitudes=np.hstack([fixed_magnitude, evaluation.row_magnitudes[rows], 0]),
        feasibility_tolerance=program.feasibility_tolerance
        if has_constraints
        else OPTIMALITY_TOLERANCE,
    )
