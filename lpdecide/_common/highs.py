"""HiGHS, run so that it can be interrupted and leaves the caller's own use of HiGHS alone."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lpdecide._common.linear_program import LinearProgram, LPSolution
from lpdecide._common.runtime import SolveContext
from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.validation import BoolArray
from lpdecide._common.workers import call_in_worker_thread

if TYPE_CHECKING:
    import highspy

Options: TypeAlias = Mapping[str, bool | int | float | str]

PRECISE_OPTIONS: Options = {
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
    # Both would undo the scaling that the tolerances are meant for.
    "presolve": "off",
    "simplex_scale_strategy": 0,
}
"""The tightest settings of HiGHS, for programs that come scaled."""

ACCURATE_RESIDUAL = 1e-7
"""A solution with a larger primal or dual residual is worth another method."""

# Entries that span many orders of magnitude can make one method fail and not the next.
_DUAL: Options = {}
_PRIMAL: Options = {"simplex_strategy": 4, "simplex_scale_strategy": 2}
_COARSE_DUAL: Options = {"small_matrix_value": 1e-9}
_MAX_RESIDUAL = 1e-5
_MIN_CPU_SECONDS, _CPU_SECONDS_PER_OPERATION = 2.0, 1e-6  # a hundred times the usual


def solve_lp(
    lp: LinearProgram,
    context: SolveContext,
    base_options: Options | None = None,
    is_primal_first: bool = False,
) -> LPSolution | None:
    """Solve a scaled LP from scratch. Return None if HiGHS finds no optimum, for any reason.

    With `is_primal_first`, the primal simplex method goes first.
    """
    from highspy import HighsModelStatus

    best, best_residual = None, _MAX_RESIDUAL
    methods = (_PRIMAL, _DUAL) if is_primal_first else (_DUAL, _PRIMAL)
    for attempt, options in enumerate((*methods, _COARSE_DUAL)):
        highs = load_highs(lp, {**PRECISE_OPTIONS, **(base_options or {}), **options})
        solution, residual = solve_loaded(highs, context, get_max_iterations(*lp.matrix.shape))
        if residual < best_residual:
            best, best_residual = solution, residual
        is_infeasible = highs.getModelStatus() == HighsModelStatus.kInfeasible
        if residual <= ACCURATE_RESIDUAL or (is_infeasible and attempt and best is None):
            break
    return best


def create_highs(options: Options) -> "highspy.Highs":
    """Create a silent HiGHS instance."""
    import highspy

    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, value in {"output_flag": False, "threads": 1, **options}.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise RuntimeError(f"HiGHS refused the option {name}={value!r}. Upgrade highspy.")
    return highs


def load_highs(
    lp: LinearProgram, options: Options, is_integer: BoolArray | None = None
) -> "highspy.Highs":
    """Create a HiGHS instance that holds `lp`."""
    import highspy

    highs, (entry_count, starts, columns, values) = (
        create_highs(options),
        to_compressed_rows(lp.matrix),
    )
    highs.passModel(
        len(lp.costs),
        len(lp.bounds),
        entry_count,
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        lp.costs,
        lp.lower,
        lp.upper,
        np.full(len(lp.bounds), -np.inf),
        lp.bounds,
        starts,
        columns,
        values,
        np.zeros(len(lp.costs), np.int32) if is_integer is None else is_integer.astype(np.int32),
    )
    return highs


def run_highs(highs: "highspy.Highs", context: SolveContext, is_mip: bool = False) -> None:
    """Run `highs` until it ends, the deadline passes, or Ctrl-C is pressed.

    HiGHS keeps one scheduler for each thread, and fixes its thread count on first use. It
    therefore runs in a private thread, while the caller's thread stays responsive.
    """
    row_count = highs.getNumRow()
    context.count_lp(row_count, highs.getNumCol())
    if is_mip:
        highs.HandleUserInterrupt = True
        call_in_worker_thread(highs.run, context, highs.cancelSolve)
        return
    # The primal simplex method can loop without counting iterations or calling back. It does
    # reread its time limit. Unlike elapsed time, CPU time does not depend on the machine's load.
    highs.setOptionValue("time_limit", np.inf)
    max_seconds = _MIN_CPU_SECONDS + _CPU_SECONDS_PER_OPERATION * highs.getNumNz() * row_count
    cancel = partial(highs.setOptionValue, "time_limit", 0.0)
    call_in_worker_thread(highs.run, context, cancel, max_seconds)


def get_max_iterations(row_count: int, column_count: int) -> int:
    """Return far more iterations than a simplex method needs, unless it cycles."""
    return 1000 + 10 * (row_count + column_count)


def solve_loaded(
    highs: "highspy.Highs", context: SolveContext, max_iterations: float
) -> tuple[LPSolution | None, float]:
    """Run HiGHS, and return its solution with the largest primal or dual residual."""
    from highspy import HighsModelStatus

    highs.setOptionValue("simplex_iteration_limit", int(max_iterations))
    run_highs(highs, context)
    context.check_deadline()
    solution, info = highs.getSolution(), highs.getInfo()
    residual = max(info.max_primal_infeasibility, info.max_dual_infeasibility)
    # "Unknown" is a final basis whose residuals miss the tolerances, often by rounding alone.
    has_ended = highs.getModelStatus() in (HighsModelStatus.kOptimal, HighsModelStatus.kUnknown)
    if not (
        has_ended and solution.value_valid and solution.dual_valid and residual < _MAX_RESIDUAL
    ):
        return None, np.inf
    return LPSolution(np.array(solution.col_value), -np.array(solution.row_dual)), residual


def to_compressed_rows(matrix: SparseMatrix) -> tuple[int, Any, Any, Any]:
    """Convert to the entry count and the compressed rows that HiGHS takes."""
    columns = matrix.columns.astype(np.int32)
    return len(columns), matrix.row_starts.astype(np.int32), columns, matrix.values
