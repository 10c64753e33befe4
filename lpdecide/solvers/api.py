"""Solve a task and prove the answer, or evaluate a strategy from anywhere else."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, overload

from numpy.typing import ArrayLike

from lpdecide._common.exceptions import AccuracyError
from lpdecide._common.runtime import SolveContext, show_progress
from lpdecide.models.model import Model
from lpdecide.models.strategy import Strategy
from lpdecide.solvers.certificate.certificate import Certificate, build_certificate
from lpdecide.solvers.dispatch import find_proved_optimum
from lpdecide.solvers.registry import SIFTING, select_solvers, validate_time_limit
from lpdecide.solvers.result import Result
from lpdecide.tasks.base import Task
from lpdecide.tasks.sequential import Sequential, build_any_problem
from lpdecide.tasks.sequential_problem import SequentialProblem
from lpdecide.tasks.strategy_alignment import align_strategy

# The sequential and integer solvers are imported on first use, so that other solves start sooner.
if TYPE_CHECKING:
    from lpdecide.models.sequential_strategy import SequentialStrategy
    from lpdecide.solvers.sequential.result import SequentialResult


@overload
def solve(  # type: ignore[overload-overlap]
    model: Model,
    task: Sequential,
    solver: str = ...,
    deterministic: bool = ...,
    time_limit: float | None = ...,
) -> "SequentialResult": ...
@overload
def solve(
    model: Model,
    task: Task,
    solver: str = ...,
    deterministic: bool = ...,
    time_limit: float | None = ...,
) -> Result: ...
def solve(
    model: Model,
    task: Task,
    solver: str = "auto",
    deterministic: bool = False,
    time_limit: float | None = None,
) -> "Result | SequentialResult":
    """Find the optimal strategy for a task, with a certificate that proves it.

    Parameters
    ----------
    model : Model
        The probability of each observation in each class.
    task : Task
        What makes a strategy optimal.
    solver : str
        "auto", "sifting", "linprog", "highs", "cvxpy", "cvxpy:NAME", "closed-form" or "threshold".
        A `Sequential` task takes "column-generation" and the general LP solvers.
    deterministic : bool
        Whether to search only the strategies that never randomise. Without `time_limit`, that
        search stops after a fixed amount of work. `result.proved` says whether it closed its gap.
    time_limit : float, optional
        The seconds that the LP solver may take, or the deterministic search if there is one.

    Returns
    -------
    Result or SequentialResult
        The strategy, its value and its certificate.

    Raises
    ------
    InfeasibleError
        If no strategy satisfies the task's constraints.
    AccuracyError
        If the answer cannot be proved to within 1e-6, or there is none after `time_limit`.

    Examples
    --------
    >>> import lpdecide as lpd
    >>> model = lpd.Model([[0.70, 0.20, 0.05, 0.05], [0.10, 0.10, 0.70, 0.10]])
    >>> result = lpd.solve(model, lpd.Minimax())
    >>> round(result.value, 6), result.proved
    (0.166667, True)
    """
    problem = build_any_problem(model, task)
    validate_time_limit(time_limit)
    if isinstance(problem, SequentialProblem):
        from lpdecide.solvers.sequential.api import solve_sequential

        if deterministic:
            raise ValueError("deterministic=True does not apply to sequential tasks. Remove it.")
        context = SolveContext(time_limit, problem.states.state_count)
        with _report_timeout(solver, time_limit), show_progress("solving", context):
            return solve_sequential(problem, task, solver, context)
    solvers = select_solvers(problem, task, solver)
    context = SolveContext(None if deterministic else time_limit, model.table.shape[1])
    if deterministic:
        from lpdecide.solvers.mip.deterministic import find_deterministic_optimum

        return find_deterministic_optimum(problem, task, solvers, context, time_limit)
    activity = f"solving with {solvers[0].name}"
    with _report_timeout(solver, time_limit), show_progress(activity, context):
        return find_proved_optimum(problem, task, solvers, context)


def check(
    model: Model,
    task: Task,
    alpha: "ArrayLike | Strategy | Result | SequentialStrategy | SequentialResult",
) -> Certificate:
    """Certify a strategy from any source. This solves the task, to get the bound.

    Parameters
    ----------
    model : Model
        The probability of each observation in each class.
    task : Task
        What makes a strategy optimal.
    alpha : array_like, Strategy or Result
        The probability of each decision for each observation, `alpha[*grid, decision]`. Named
        decisions and observations are matched by name. A `Sequential` task takes a
        `SequentialStrategy` or a `SequentialResult`.

    Returns
    -------
    Certificate
        The strategy's value, its gap to the optimum, and its violation of the constraints.

    Raises
    ------
    InfeasibleError, AccuracyError
        As `solve` does.

    Examples
    --------
    >>> import lpdecide as lpd
    >>> lpd.check(lpd.Model([[0.9, 0.1], [0.1, 0.9]]), lpd.Minimax(), [[1, 0], [0, 1]]).proved
    True
    """
    problem = build_any_problem(model, task)
    strategy = alpha.strategy if isinstance(alpha, Result) else alpha
    if isinstance(problem, SequentialProblem):
        from lpdecide.solvers.sequential.api import check_sequential

        return check_sequential(problem, task, strategy)
    strategy = align_strategy(strategy, model, problem.expressions.decisions)
    evaluation = problem.evaluate(strategy.compact.compute_confusion(model.table))
    context = SolveContext()
    with show_progress("solving", context):
        optimum = find_proved_optimum(problem, task, select_solvers(problem, task, "auto"), context)
    # The optimum is proved already, so a small violation cannot pass off a wrong value.
    bound = replace(optimum.dual_bound, evaluation=replace(evaluation, residual=0.0))
    return build_certificate(problem, bound)


@contextmanager
def _report_timeout(solver: str, time_limit: float | None) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        is_default = solver in ("auto", SIFTING.name, "column-generation")
        alternative = "" if is_default else ', or use solver="auto"'
        raise AccuracyError(
            f'solver "{solver}" had no answer after {time_limit} s. Raise time_limit{alternative}.'
        ) from None
