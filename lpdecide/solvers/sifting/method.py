"""The default solver: estimate the duals in the way that suits the table, then solve exactly."""

from contextlib import nullcontext, suppress

import numpy as np

from lpdecide._common.blas_threads import limit_blas_threads
from lpdecide._common.runtime import SolveContext
from lpdecide._common.validation import FloatArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.solution import NoSolutionError
from lpdecide.models.table import Table, load_table
from lpdecide.solvers.certificate.duality import compute_dual_bound
from lpdecide.solvers.certificate.scaling import compute_initial_duals
from lpdecide.solvers.lp.backends import HIGHS, HIGHS_AFTER_INTERIOR_POINT
from lpdecide.solvers.lp.generation import Iterate
from lpdecide.solvers.lp.interior_point import MIN_TOLERANCE
from lpdecide.solvers.lp.phase_one import solve_in_two_phases
from lpdecide.solvers.lp.refinement import solve_with_refinement
from lpdecide.solvers.lp.separation import MAX_ROWS_WITHOUT_GENERATION
from lpdecide.solvers.sifting.aggregation import (
    is_small_table,
    solve_by_aggregation,
)
from lpdecide.solvers.sifting.margins import find_bayes_strategy
from lpdecide.solvers.sifting.multiplicative_weights import (
    estimate_duals_by_weighting,
    suits_weighting,
)
from lpdecide.solvers.sifting.sampling import Sample
from lpdecide.solvers.sifting.warm_start import draw_initial_sample, estimate_duals
from lpdecide.solvers.sifting.working_set import solve_with_working_set
from lpdecide.tasks.program import Program

_MAX_ROWS_TO_SMOOTH = 128
_MAX_WEIGHTED_ROWS = 45  # Multiplicative weights leave no dual near 0.
_MAX_INTERIOR_ROWS = 600  # A step's cost is cubic, and no deadline can interrupt it.
_MIN_CLASS_LIMITS = 32
_MIN_VARIABLES_TO_SMOOTH = 2500


def solve_by_sifting(program: Program, table: Table, context: SolveContext) -> Iterate:
    """Solve `program` on `table`. Raises NoSolutionError if it finds no feasible strategy."""
    # BLAS would split a large Newton system over its threads, and their number changes the bits.
    with limit_blas_threads() if program.row_count > MAX_ROWS_WITHOUT_GENERATION else nullcontext():
        return solve_in_two_phases(_solve_from_duals, program, table, context)


def _solve_from_duals(
    program: Program,
    table: Table,
    duals: FloatArray | None,
    start: CompactStrategy | None,
    context: SolveContext,
) -> Iterate:
    if program.row_count == 1:
        duals = np.ones(1)
        context.count_pass(table.shape[1])
        strategy = find_bayes_strategy(table, program.compute_loss(duals))
        context.count_pass(table.shape[1])
        evaluation = program.evaluate(strategy.compute_confusion(table))
        return Iterate(
            strategy, compute_dual_bound(program, table, evaluation, duals, context), duals
        )
    if (
        duals is None
        and program.row_count > MAX_ROWS_WITHOUT_GENERATION
        and is_small_table(program, table)
    ):
        # With many rows on a small table, smoothing costs more than the iterations that it saves.
        if suits_weighting(program, table):
            return _solve_after_weighting(program, load_table(table), context)
        if _suits_interior_point(program):
            return _solve_from_equal_duals(program, table, context)
    if program.row_count > _MAX_ROWS_TO_SMOOTH and not _limits_most_classes(program):
        # Of very many rows, an LP finds the few that bind faster than smoothing does.
        if not is_small_table(program, table):
            context.count_pass(table.shape[1])
            with suppress(NoSolutionError):
                small = Sample.from_table(table, 2 * program.row_count + 500).to_table()
                duals = solve_by_aggregation(program, small, duals, None, context).bound.duals
    elif table.shape[1] * program.decision_count > _MIN_VARIABLES_TO_SMOOTH:
        sample = draw_initial_sample(table, context)
        duals = compute_initial_duals(program) if duals is None else duals
        duals, temperature = estimate_duals(program, sample, duals, context)
        if start is None:  # A working set need not be able to express the feasible strategy.
            return solve_with_working_set(program, table, sample, duals, temperature, context)
    return solve_by_aggregation(program, table, duals, start, context)


def _solve_after_weighting(program: Program, table: FloatArray, context: SolveContext) -> Iterate:
    duals, start = estimate_duals_by_weighting(program, table, context)
    return solve_with_refinement(
        program, table, start, duals, HIGHS, context, max_estimated_rows=_MAX_WEIGHTED_ROWS
    )


def _solve_from_equal_duals(program: Program, table: Table, context: SolveContext) -> Iterate:
    """Solve a Wald task from duals that sum to 1 over the limits, as over the epigraph rows."""
    duals = compute_initial_duals(program)
    duals[program.is_constraint] /= np.count_nonzero(program.is_constraint)
    return solve_by_aggregation(program, table, duals, None, context, HIGHS_AFTER_INTERIOR_POINT)


def _suits_interior_point(program: Program) -> bool:
    """Return whether `program` is a Wald task with many limits, none too small for that method."""
    limits = program.offset_magnitudes[program.is_constraint & ~program.is_zero_bound]
    is_wald_task = _limits_most_classes(program) and program.has_auxiliary.mean() > 0.5
    is_small = program.row_count <= _MAX_INTERIOR_ROWS
    return bool(is_wald_task and is_small and limits.min(initial=1.0) > 10 * MIN_TOLERANCE)


def _limits_most_classes(program: Program) -> bool:
    """Return whether many classes each have a decision and a limit, most of which then bind."""
    constraint_count = np.count_nonzero(program.is_constraint)
    return bool(_MIN_CLASS_LIMITS <= constraint_count <= 2 * program.decision_count)
