"""The best strategy that never randomises, with the LP relaxation as its first bound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lpdecide._common.exceptions import AccuracyError, InfeasibleError
from lpdecide._common.runtime import SolveContext, show_progress
from lpdecide._common.tolerances import OPTIMALITY_TOLERANCE
from lpdecide._common.validation import FloatArray
from lpdecide.models.solution import NoSolutionError
from lpdecide.solvers.analytic import THRESHOLD
from lpdecide.solvers.dispatch import build_result, find_proved_optimum
from lpdecide.solvers.infeasibility import build_infeasible_error, build_nearest_program
from lpdecide.solvers.lp.generation import Iterate
from lpdecide.solvers.mip.branch_and_bound import search_deterministic
from lpdecide.solvers.registry import Solver
from lpdecide.solvers.result import Result
from lpdecide.solvers.sifting.method import solve_by_sifting
from lpdecide.tasks.base import Task
from lpdecide.tasks.problem import Problem


def find_deterministic_optimum(
    problem: Problem,
    task: Task,
    solvers: Sequence[Solver],
    context: SolveContext,
    time_limit: float | None,
) -> Result:
    """Find the best deterministic strategy. `time_limit` applies to the search alone."""
    try:
        with show_progress(f"solving with {solvers[0].name}", context):
            relaxed = find_proved_optimum(problem, task, solvers, context)
    except InfeasibleError:
        relaxed = None
    if relaxed is not None and not len(relaxed.strategy.randomised):
        return relaxed
    if relaxed is not None and list(solvers) == [THRESHOLD]:
        return replace(_find_threshold_rule(relaxed, context), has_duals=False)
    context = context.with_time_limit(time_limit)
    with show_progress("searching deterministic strategies", context):
        best = None if relaxed is None else _search_from_relaxation(relaxed, context)
        if best is None:
            nearest = _find_nearest_confusion(problem, context)
            raise build_infeasible_error(problem, nearest, " without randomising")
    return replace(best, has_duals=False)


def _find_threshold_rule(relaxed: Result, context: SolveContext) -> Result:
    problem, task = relaxed.problem, relaxed.task
    try:
        strategy = THRESHOLD.solve(problem, task, context, deterministic=True).strategy
    except NoSolutionError:
        raise InfeasibleError(
            "no threshold rule meets the limits without randomising. Allow randomising, or search "
            'all deterministic strategies with solver="auto".'
        ) from None
    return build_result(problem, task, strategy, relaxed.dual_bound, THRESHOLD.name, context)


def _search_from_relaxation(relaxed: Result, context: SolveContext) -> Result | None:
    """Return the best strategy found, or None if it is proved that none is feasible."""
    problem, bound = relaxed.problem, relaxed.dual_bound
    # Without randomising, gains can shrink to nothing. The search resolves them only to their size.
    gain = bound.constant - bound.lower_bound
    bound = replace(bound, rounding=max(bound.rounding, OPTIMALITY_TOLERANCE * gain))
    start = Iterate(relaxed.strategy.compact, bound, bound.duals)
    strategy, lower_bound = search_deterministic(
        problem.program, relaxed.model.table, start, context
    )
    if strategy is not None:
        bound = replace(bound, lower_bound=lower_bound)
        # The bound covers every strategy within the search's own tolerance, so that one applies.
        problem = replace(
            problem, program=replace(problem.program, feasibility_tolerance=OPTIMALITY_TOLERANCE)
        )
        return build_result(problem, relaxed.task, strategy, bound, "highs", context)
    if lower_bound < np.inf:
        raise AccuracyError(
            "no deterministic strategy within the limits was found in time, but one may exist. "
            "Raise time_limit, loosen the limits, or allow randomising."
        )
    return None


def _find_nearest_confusion(problem: Problem, context: SolveContext) -> FloatArray:
    program, table = build_nearest_program(problem.program), problem.expressions.model.table
    relaxed = solve_by_sifting(program, table, context.with_time_limit(None))
    strategy, _ = search_deterministic(program, table, relaxed, context)
    assert strategy is not None, "this program has no constraints"
    return strategy.compute_confusion(table)
