"""Run solvers until one gives an answer that the certificate accepts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from lpdecide._common.exceptions import AccuracyError, InfeasibleError
from lpdecide._common.formatting import format_number
from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import OPTIMALITY_TOLERANCE, PRIMAL_FEASIBILITY_TOLERANCE
from lpdecide._common.validation import BoolArray, FloatArray, as_read_only
from lpdecide.models.blocks import Table, limit_passes
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.solution import NoSolutionError
from lpdecide.solvers.analytic import ReferenceSolver
from lpdecide.solvers.certificate.certificate import tighten_dual_bound
from lpdecide.solvers.certificate.duality import DualBound, build_dual_bound, make_dual_feasible
from lpdecide.solvers.infeasibility import raise_if_infeasible
from lpdecide.solvers.postsolve.pipeline import merge_identical_decisions
from lpdecide.solvers.registry import SIFTING, Solver, select_solvers
from lpdecide.solvers.result import Result
from lpdecide.tasks.base import Task
from lpdecide.tasks.problem import Problem
from lpdecide.tasks.program import Program


def find_proved_optimum(
    problem: Problem, task: Task, solvers: Sequence[Solver], context: SolveContext
) -> Result:
    """Return the first proved answer of `solvers`.

    Raises InfeasibleError, AccuracyError, or TimeoutError at the deadline.
    """
    with limit_passes(problem.expressions.model.table, context.remaining_seconds):
        return _try_solvers(problem, task, solvers, context)


def _try_solvers(
    problem: Problem, task: Task, solvers: Sequence[Solver], context: SolveContext
) -> Result:
    result, has_stalled = None, False
    for solver in solvers:
        try:
            solution = solver.solve(problem, task, context)
        except NoSolutionError:
            if problem.program.is_constraint.any():
                raise_if_infeasible(problem, context)
            continue
        has_stalled = solution.status == "stalled"
        result = build_result(
            problem, task, solution.strategy, solution.duals, solver.name, context
        )
        if not has_stalled:
            result = _remove_summation_error(solver, result, context)
        if result.dual_bound.error <= OPTIMALITY_TOLERANCE:
            return result
        if result.dual_bound.evaluation.residual > 1:
            raise_if_infeasible(problem, context)
    raise AccuracyError(_explain_failure(solvers[-1], result, has_stalled), result)


def _remove_summation_error(solver: Solver, result: Result, context: SolveContext) -> Result:
    """Solve again within tighter limits, if a converged answer violates them in the certificate.

    A solver sums the table in another order, and long sums of equal terms drift in one direction.
    """
    problem, evaluation = result.problem, result.dual_bound.evaluation
    if evaluation.residual <= 1 or evaluation.relative_violation > PRIMAL_FEASIBILITY_TOLERANCE:
        return result
    margin = 2 * evaluation.relative_violation
    program = problem.program.relax_constraints(-margin * evaluation.row_magnitudes)
    try:
        if isinstance(solver, ReferenceSolver):  # It reads the task's limits, and not the rows.
            solution = solver.solve(problem, result.task, context, margin=margin)
        else:
            solution = solver.solve(replace(problem, program=program), result.task, context)
    except NoSolutionError:
        return result
    return build_result(
        problem, result.task, solution.strategy, solution.duals, solver.name, context
    )


def build_result(
    problem: Problem,
    task: Task,
    strategy: CompactStrategy,
    evidence: FloatArray | DualBound,
    solver_name: str,
    context: SolveContext,
) -> Result:
    """Certify `strategy` from the table, with a solver's duals or an already proved bound."""
    model, decisions, program = (
        problem.expressions.model,
        problem.expressions.decisions,
        problem.program,
    )
    # An answer that was found in time is certified, however long that takes.
    table, context = model.table, context.with_time_limit(None)
    get_default_decision = cache(partial(find_default_decision, problem, task))
    with limit_passes(table, np.inf):
        strategy = merge_identical_decisions(program, strategy)
        confusion, bound, is_empty = _certify_strategy(program, table, strategy, evidence, context)
    if any(mask.any() for mask in is_empty):
        # These observations have no mass, so their decision changes nothing that was certified.
        codes = strategy.codes.astype(np.min_scalar_type(strategy.code_count))
        np.putmask(codes, np.concatenate(is_empty), get_default_decision())
        strategy = CompactStrategy(codes, strategy.mixtures)
    source_shape = model.likelihood.shape[: -len(model.grid)]
    return Result(
        task,
        model.build_strategy(
            strategy, decisions, program.compute_loss(bound.duals), get_default_decision
        ),
        as_read_only(confusion.reshape(*source_shape, len(decisions))),
        solver_name,
        problem,
        bound,
        context.get_stats(),
    )


def _certify_strategy(
    program: Program,
    table: Table,
    strategy: CompactStrategy,
    evidence: FloatArray | DualBound,
    context: SolveContext,
) -> tuple[FloatArray, DualBound, list[BoolArray]]:
    """Compute the confusion matrix, the bound and the empty observations, usually in one pass."""
    duals = evidence.duals if isinstance(evidence, DualBound) else evidence
    feasible = make_dual_feasible(program, duals)
    with np.errstate(over="ignore", invalid="ignore"):
        loss = program.compute_loss(np.zeros(len(duals)) if feasible is None else feasible)
    context.count_pass(table.shape[1])
    confusion, bayes_risk, is_empty = strategy.compare_with_bayes(table, loss)
    evaluation = program.evaluate(confusion)
    if isinstance(evidence, DualBound):
        return confusion, replace(evidence, evaluation=evaluation), is_empty
    if feasible is not None:
        bound = build_dual_bound(program, evaluation, feasible, bayes_risk)
        if bound.gap <= bound.target_gap:
            return confusion, bound, is_empty
    return confusion, tighten_dual_bound(program, table, evaluation, duals, context), is_empty


def find_default_decision(problem: Problem, task: Task) -> int:
    """Find the decision that the task most probably takes with no information.

    That is the first of several equally probable ones, and 0 if the task is then infeasible.
    """
    try:
        uninformed = task.build_problem(problem.expressions.model.marginalise_observations())
        solver = select_solvers(uninformed, task, "auto")[0]
        solution = solver.solve(uninformed, task, SolveContext())
    except (InfeasibleError, NoSolutionError):
        return 0
    probabilities = merge_identical_decisions(problem.program, solution.strategy).to_alpha()[0]
    return int(np.argmax(probabilities >= probabilities.max() - OPTIMALITY_TOLERANCE))


def _explain_failure(solver: Solver, result: Result | None, has_stalled: bool) -> str:
    if result is None:
        reason = "found no feasible strategy, but could not prove that none exists"
    else:
        certificate = result.certificate
        reason = (
            f"{'stalled at' if has_stalled else 'gave'} an answer that is not proved to within "
            f"{OPTIMALITY_TOLERANCE:g}: its relative gap is "
            f"{format_number(certificate.relative_gap, 2)}, and its relative violation "
            f"{format_number(certificate.relative_violation, 2)}"
        )
    hint = 'Use solver="sifting", which scales the problem more finely.'
    if solver is SIFTING:
        hint = (
            "The problem is too ill-conditioned for double precision. State a large penalty as a "
            "constraint, allow an equality a small tolerance, or relax a limit that barely holds."
        )
    return f'solver "{solver.name}" {reason}. {hint}'
