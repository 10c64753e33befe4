"""Prove that a task's constraints cannot be satisfied, and say which limits can."""

import numpy as np

from lpdecide._common.exceptions import InfeasibleError
from lpdecide._common.formatting import format_number, format_rounded_up
from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import BOUNDARY_MARGIN
from lpdecide._common.validation import FloatArray, quote_name
from lpdecide.models.table import Table
from lpdecide.solvers.certificate.certificate import tighten_dual_bound
from lpdecide.solvers.certificate.duality import DualBound, has_allowed_decisions
from lpdecide.solvers.certificate.scaling import compute_bound_scales
from lpdecide.solvers.lp.phase_one import build_phase_one_program
from lpdecide.solvers.sifting.method import solve_by_sifting
from lpdecide.tasks.problem import Problem
from lpdecide.tasks.program import Program

_MAX_LIMITS_SHOWN = 8


def raise_if_infeasible(problem: Problem, context: SolveContext) -> None:
    """Raise InfeasibleError if duals prove that every strategy violates a constraint."""
    program, table = problem.program, problem.expressions.model.table
    nearest = solve_by_sifting(build_nearest_program(program), table, context)
    # Next to a large limit, the violation of a tiny one shows only when each is its own scale.
    if (
        nearest.bound.is_positive
        or not has_allowed_decisions(program, table)
        or _bound_relative_violation(program, table, context).is_positive
    ):
        raise build_infeasible_error(problem, nearest.strategy.compute_confusion(table)) from None


def build_nearest_program(program: Program) -> Program:
    """Build the program that minimises the amount to be added to every limit."""
    return build_phase_one_program(program, np.ones(program.row_count), keep_zero_bounds=False)


def build_infeasible_error(
    problem: Problem, nearest_confusion: FloatArray, qualifier: str = ""
) -> InfeasibleError:
    """Build the error for limits that cannot be met, such as " without randomising"."""
    program, limits = problem.program, problem.class_limits
    violation = max(
        0.0, float(program.evaluate(nearest_confusion).rows[program.is_constraint].max())
    )
    boundary = {name: min(1.0, limit + violation) for name, limit in limits.items()}
    nearest = {name: min(1.0, limit * (1 + BOUNDARY_MARGIN)) for name, limit in boundary.items()}
    if not 1 < len(limits) <= _MAX_LIMITS_SHOWN:
        return InfeasibleError(
            f"the {'limits' if limits else 'constraints'} cannot all be met{qualifier}. "
            f"They can if each is loosened by {format_rounded_up(violation)}.",
            nearest,
        )
    requested = [f"{format_number(limit)} for {quote_name(name)}" for name, limit in limits.items()]
    quantifier = "both" if len(limits) == 2 else "all"
    feasible = [format_rounded_up(limit) for limit in boundary.values()]
    return InfeasibleError(
        f"errors of at most {_join_words(requested)} cannot {quantifier} "
        f"be met{qualifier}. The nearest that can are {_join_words(feasible)}.",
        nearest,
    )


def _bound_relative_violation(program: Program, table: Table, context: SolveContext) -> DualBound:
    elastic = build_phase_one_program(program, compute_bound_scales(program))
    bound = solve_by_sifting(elastic, table, context).bound
    return tighten_dual_bound(elastic, table, bound.evaluation, bound.duals, context)


def _join_words(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"
