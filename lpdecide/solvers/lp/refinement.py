"""Solve a table's LP by iterative refinement.

Each refinement builds a restricted master at the scales of the last answer, and generates the rows
and columns that it lacks. The full LP is the case in which the first master already has them all.
"""

from dataclasses import replace

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import ACCEPTABLE_GAP, MIN_SCALE
from lpdecide._common.validation import FloatArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.solution import NoSolutionError
from lpdecide.solvers.certificate.scaling import compute_initial_duals
from lpdecide.solvers.lp.backends import Backend
from lpdecide.solvers.lp.generation import SAME_SCALE, Generator, Iterate
from lpdecide.solvers.lp.master import RestrictedMaster
from lpdecide.solvers.lp.pivots import Pivots
from lpdecide.solvers.lp.pricing import list_allowed_pivots, select_initial_pivots
from lpdecide.solvers.lp.separation import MAX_ROWS_WITHOUT_GENERATION, select_initial_rows
from lpdecide.tasks.program import Program

# A refinement corrects a wrong scale by many orders of magnitude, and float64 has about 300.
_MAX_REFINEMENTS = 100
_MAX_STALLED_REFINEMENTS = 2
_MAGNIFICATION = 100
# With many rows, the entries that HiGHS drops add up to about this. A margin saves a refinement.
_MARGIN = 5e-12
_MAX_NUMERICAL_VIOLATION = 1e-5  # A larger one is no mere inaccuracy of the LP solver.


def solve_with_refinement(
    program: Program,
    table: FloatArray,
    start: CompactStrategy,
    duals: FloatArray | None,
    backend: Backend,
    context: SolveContext,
    generate: bool = True,
    max_estimated_rows: int | None = None,
) -> Iterate:
    """Solve the LP from `start`, and from estimated `duals` if there are any.

    With `generate`, only the rows and columns that matter enter it, and at first at most
    `max_estimated_rows` for their duals. Raises NoSolutionError if it finds no feasible strategy.
    """
    generator = Generator(program, table, backend, context)
    current, _ = generator.evaluate(
        start, compute_initial_duals(program) if duals is None else duals
    )
    scales = generator.compute_scales(current)
    if generate:
        rows = select_initial_rows(
            program,
            current.bound.evaluation,
            duals,
            scales,
            max_estimated_rows or program.row_count,
        )
        pivots = select_initial_pivots(
            program, table, current.bound.duals, start.get_modes(), len(rows)
        )
    else:
        rows, pivots = np.arange(program.row_count), list_allowed_pivots(program, table)
    scaling = default_scaling = backend.scaling
    magnified_scaling, known_pivots = scaling.magnify_lp(_MAGNIFICATION), pivots[:0]
    first_scales: FloatArray | None = scales
    may_be_elastic, is_polishing, stalled_count = generate, False, 0
    is_precise = not generate or program.row_count <= MAX_ROWS_WITHOUT_GENERATION
    if not is_precise and program.feasibility_tolerance < _MARGIN:
        scaling = replace(scaling, margin=_MARGIN)
    for _ in range(_MAX_REFINEMENTS):
        previous, is_elastic = current, may_be_elastic and not current.is_feasible
        master = RestrictedMaster(
            program,
            table,
            current.strategy,
            current.bound.evaluation,
            scales,
            rows,
            pivots,
            scaling,
            is_elastic,
        )
        current, missing_rows = generator.extend(master, current, is_precise)
        if generator.has_converged:
            break
        is_magnified = master.scaling.row_scale > backend.scaling.row_scale
        generator.is_coarse &= missing_rows is not None
        scales = generator.compute_scales(current)
        if current.is_feasible and current.bound.evaluation.residual > 1:
            # The value may owe its small scale to that violation, which a magnified LP removes.
            # If one has failed to, the value's scale goes back to that of the first LP, once.
            floors = master.row_scales
            if is_magnified and first_scales is not None:
                floors, first_scales = np.maximum(floors, first_scales), None
            scales = np.where(program.is_constraint, scales, np.maximum(scales, floors))
            if missing_rows is None or not len(missing_rows):
                default_scaling, missing_rows = magnified_scaling, None
        known_pivots += master.pivots + Pivots.from_decisions(master.base_decisions)
        pivots = known_pivots
        if missing_rows is not None:
            rows = np.append(master.rows, missing_rows)
            continue
        rows, is_precise, best = master.rows, True, generator.best
        stalled_count = 0 if _has_progressed(previous, current) else stalled_count + 1
        has_stalled = stalled_count >= _MAX_STALLED_REFINEMENTS
        is_near = current.bound.evaluation.relative_violation <= _MAX_NUMERICAL_VIOLATION
        if _have_different_scales(scales[rows], master.row_scales[rows]) and not (
            has_stalled and is_near
        ):
            scaling = default_scaling
        elif best is not None and best.bound.error <= ACCEPTABLE_GAP:
            break
        elif is_near and not has_stalled:
            # What is left is the solver's tolerance, which a magnified LP shrinks.
            scaling = magnified_scaling
            if is_magnified and not backend.returns_vertex:
                scaling = scaling.restrict_steps(_MAGNIFICATION)
            if (
                best is not None
                and abs(best.bound.relative_gap) <= ACCEPTABLE_GAP
                and not is_polishing
            ):
                # Only a violation is left. Further pivots would invite long, less accurate steps.
                pivots, is_polishing = pivots[:0], True
        elif best is not None and is_elastic and not current.is_feasible:
            # The penalty was too small, so restart without it, from a feasible strategy.
            current = replace(best, bound=replace(current.bound, evaluation=best.bound.evaluation))
            scales, may_be_elastic = generator.compute_scales(current), False
        else:
            break
    if generator.best is None:
        raise NoSolutionError
    return generator.best


def _has_progressed(previous: Iterate, current: Iterate) -> bool:
    before, after = (
        iterate.bound.evaluation.row_magnitudes + MIN_SCALE for iterate in (previous, current)
    )
    is_closer = current.bound.error < min(previous.bound.error, 1.0) / 2
    # Relative to a value of 0, any gap is infinite, so its absolute decrease counts too.
    has_narrowed = 0 < _MAGNIFICATION * current.bound.gap < previous.bound.gap
    return is_closer or has_narrowed or _have_different_scales(before, after)


def _have_different_scales(first: FloatArray, second: FloatArray) -> bool:
    return bool(np.abs(np.log(first) - np.log(second)).max() > np.log(SAME_SCALE))
