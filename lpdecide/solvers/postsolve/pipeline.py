"""Turn any solver's optimum into the one that users are promised.

Each step chooses among optimal strategies. The certificate is computed afterwards.
"""

from dataclasses import replace

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import MIN_SCALE, NEGLIGIBLE_CHANGE
from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.table import (
    Table,
    aggregate_columns,
    map_costs,
    prepare_column_access,
    select_columns,
)
from lpdecide.solvers.certificate.scaling import clip_duals_below, compute_row_scales
from lpdecide.solvers.lp.backends import HIGHS, Backend
from lpdecide.solvers.lp.generation import Iterate
from lpdecide.solvers.lp.pivots import Pivots, iterate_pivot_entries
from lpdecide.solvers.postsolve.lexicographic import solve_lexicographic_stage
from lpdecide.solvers.postsolve.purification import reduce_to_basic_solution
from lpdecide.solvers.sifting.margins import find_bayes_strategy
from lpdecide.solvers.sifting.working_set import SiftedIterate
from lpdecide.tasks.program import Program

_TIE_FACTOR = 10  # A cost sums several duals, and so has more noise than one.
_MAX_COPIED_FRACTION = 0.1  # of a table's observations


def postsolve(
    program: Program,
    table: Table,
    iterate: Iterate,
    backend: Backend,
    has_secondary_objective: bool,
    context: SolveContext,
) -> CompactStrategy:
    """Decide negligible observations, minimise slack rows, and randomise as little as possible."""
    strategy, evaluation, duals = iterate.strategy, iterate.bound.evaluation, iterate.bound.duals
    if program.row_count == 1 and backend.returns_vertex:
        return strategy
    # Large terms that cancel set a large scale only while their row stays tight.
    magnitudes = evaluation.term_magnitudes.copy()
    magnitudes[0] = np.where(program.is_constraint, 0.0, duals) @ magnitudes
    scales = compute_row_scales(program, replace(evaluation, row_magnitudes=magnitudes), duals)
    noise = backend.scaling.dual_noise
    is_slack = (iterate.lp_duals * scales <= noise * scales[0]) & ~program.is_zero_bound
    # A row without terms has no scale, and must stay without them.
    strict_scales = np.where(
        evaluation.row_magnitudes > 0, scales, MIN_SCALE * program.row_norms
    ).clip(MIN_SCALE)
    loss = program.compute_loss(clip_duals_below(program, duals, scales, HIGHS.scaling.min_dual))
    with np.errstate(over="ignore"):
        weights = program.absolute_coefficients.apply_adjoint(~is_slack / strict_scales).max(axis=1)
    if isinstance(iterate, SiftedIterate) and iterate.reduction.is_exact(loss):
        # Outside the working set, every observation already has its Bayes decision.
        reduction = iterate.reduction
        tails = reduction.find_members(_mark_negligible(reduction.working_set, weights))
    else:
        context.count_pass(table.shape[1])
        tails = np.flatnonzero(_mark_negligible(table, weights))
    if len(tails):
        # The proof of a barely positive value, or under constraints, tolerates less than usual.
        tolerance = iterate.bound.target_gap / (duals @ strict_scales)
        if program.is_constraint.any():
            tolerance = min(tolerance, program.feasibility_tolerance)
        max_increase = min(NEGLIGIBLE_CHANGE, tolerance / 4)
        strategy = _reassign_observations(
            program, table, strategy, tails, loss, strict_scales, max_increase
        )
    is_wasteful = is_slack & (program.coefficient_norms > 0)
    if has_secondary_objective and is_wasteful.any():
        binding_duals = np.where(is_slack, 0.0, iterate.lp_duals)
        strategy = solve_lexicographic_stage(
            program,
            table,
            strategy,
            binding_duals,
            is_wasteful / strict_scales,
            _TIE_FACTOR * noise,
            context,
        )
    return (
        reduce_to_basic_solution(program, table, strategy, context)
        if backend.returns_vertex
        else strategy
    )


def merge_identical_decisions(program: Program, strategy: CompactStrategy) -> CompactStrategy:
    """Replace each decision by the first one that no row tells apart from it."""
    hashes = program.coefficients.hash_decisions()
    if len(set(hashes.tolist())) == len(hashes):
        return strategy
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    mixtures = CompactStrategy.from_alpha(
        aggregate_columns(strategy.mixtures, firsts[groups], len(hashes))
    )
    by_code = CompactStrategy(np.append(firsts[groups], mixtures.codes), mixtures.mixtures)
    return by_code.take_observations(strategy.codes)


def _mark_negligible(table: Table, source_weights: FloatArray) -> BoolArray:
    """Mark the observations that have mass, but too little for an LP to notice."""
    weights = np.column_stack([source_weights, np.ones(len(source_weights))])
    parts = map_costs(lambda sums: (sums[0] < NEGLIGIBLE_CHANGE) & (sums[1] > 0), table, weights)
    return np.concatenate([np.empty(0, np.bool_), *parts])


def _reassign_observations(
    program: Program,
    table: Table,
    strategy: CompactStrategy,
    observations: IndexArray,
    loss: FloatArray,
    row_scales: FloatArray,
    max_increase: float,
) -> CompactStrategy:
    """Let the Bayes rule decide `observations`, as far as no scaled row rises by `max_increase`."""
    if len(observations) > _MAX_COPIED_FRACTION * table.shape[1]:
        best = find_bayes_strategy(table, loss).codes[observations]
    else:
        best = find_bayes_strategy(select_columns(table, observations), loss).codes
    is_changed = best != strategy.codes[observations]
    observations, best = observations[is_changed], best[is_changed].astype(np.intp)
    support = strategy.take_observations(observations).to_sparse()
    likelihoods, indices = prepare_column_access(table, observations)
    pivots = Pivots(indices[support.rows], best[support.rows])
    operator = program.coefficients.scale_rows(1 / row_scales)
    blocks = iterate_pivot_entries(operator, likelihoods, pivots, support.columns)
    rises = np.concatenate([np.empty(0), *(entries.max(axis=0) for _, entries in blocks)])
    increases = np.bincount(support.rows, rises.clip(0) * support.values, len(observations))
    order = increases.argsort(kind="stable")
    moved = order[: increases[order].cumsum().searchsorted(max_increase, "right")]
    bayes = CompactStrategy.from_decisions(best[moved], strategy.decision_count)
    return strategy.replace_observations(observations[moved], bayes)
