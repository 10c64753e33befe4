"""The solvers by name, and which of them apply to a task."""

from dataclasses import dataclass
from numbers import Real
from typing import Protocol

from lpdecide._common.runtime import SolveContext
from lpdecide._common.validation import format_names, quote_name
from lpdecide.models.solution import Solution
from lpdecide.solvers.analytic import CLOSED_FORM, THRESHOLD
from lpdecide.solvers.lp.backends import HIGHS, LINPROG, Backend, build_cvxpy_backend
from lpdecide.solvers.lp.full import solve_full_lp, validate_full_lp_size
from lpdecide.solvers.postsolve.pipeline import postsolve
from lpdecide.solvers.sifting.method import solve_by_sifting
from lpdecide.tasks.base import Task
from lpdecide.tasks.problem import Problem


class Solver(Protocol):
    """A method that finds a strategy, and duals with which the certificate can prove it."""

    @property
    def name(self) -> str:
        """The value of `solver=` that selects it."""

    @property
    def scope(self) -> str:
        """The tasks that it supports, for messages."""

    def supports(self, problem: Problem, task: Task) -> bool:
        """Return whether it applies to this kind of task."""

    def solve(self, problem: Problem, task: Task, context: SolveContext) -> Solution:
        """Solve. Raises NoSolutionError if it finds no feasible strategy."""


@dataclass(frozen=True)
class LPSolver:
    """Sifting, or the full LP in `backend`, followed by postsolve."""

    name: str
    backend: Backend | None = None
    scope: str = "every task"

    def supports(self, problem: Problem, task: Task) -> bool:
        """Return True, since every task is an LP."""
        return True

    def solve(self, problem: Problem, task: Task, context: SolveContext) -> Solution:
        """Solve the task's program."""
        program, table = problem.program, problem.expressions.model.table
        if self.backend is None:
            iterate = solve_by_sifting(program, table, context)
        else:
            iterate = solve_full_lp(self.backend, program, table, context)
        strategy = postsolve(
            program, table, iterate, self.backend or HIGHS, problem.has_secondary_objective, context
        )
        return Solution(
            strategy, iterate.bound.duals, "optimal" if iterate.bound.has_converged else "stalled"
        )


SIFTING = LPSolver("sifting")
REFERENCE_SOLVERS: dict[str, Solver] = {solver.name: solver for solver in (CLOSED_FORM, THRESHOLD)}
SOLVERS: dict[str, Solver] = {
    **{
        solver.name: solver
        for solver in (SIFTING, LPSolver("linprog", LINPROG), LPSolver("highs", HIGHS))
    },
    **REFERENCE_SOLVERS,
}
"""The registry. "cvxpy" and "cvxpy:NAME" are built on demand, since cvxpy is slow to import."""


def get_solver(name: str) -> Solver:
    """Return the solver called `name`, or raise ValueError."""
    if isinstance(name, str) and name in SOLVERS:
        return SOLVERS[name]
    family, _, backend_name = str(name).partition(":")
    if family == "cvxpy":
        return LPSolver(name, build_cvxpy_backend(backend_name.upper() or "CLARABEL"))
    names = format_names(("auto", *SOLVERS, "cvxpy", "cvxpy:NAME"))
    raise ValueError(f"unknown solver {quote_name(name)}. Use one of {names}.")


def select_solvers(problem: Problem, task: Task, name: str) -> list[Solver]:
    """List the solvers that `name` stands for, in the order in which to try them.

    Raises ValueError if that solver does not take this kind or size of problem.
    """
    if name == "auto":
        return [*(s for s in REFERENCE_SOLVERS.values() if s.supports(problem, task)), SIFTING]
    solver = get_solver(name)
    if not solver.supports(problem, task):
        raise ValueError(
            f'solver "{name}" is for {solver.scope}. '
            f"Here, use one of {format_names(list_supported_solvers(problem, task))}."
        )
    if isinstance(solver, LPSolver) and solver.backend is not None:
        validate_full_lp_size(problem.program, problem.expressions.model.table)
    return [solver]


def list_supported_solvers(problem: Problem, task: Task) -> tuple[str, ...]:
    """List the names of the solvers that apply, with the reference solver first if there is one."""
    names = [name for name, solver in SOLVERS.items() if solver.supports(problem, task)]
    return (*sorted(names, key=lambda name: name not in REFERENCE_SOLVERS), "cvxpy")


def validate_solver_options(solver: str, time_limit: float | None) -> None:
    """Raise ValueError unless `solver` names an installed solver and `time_limit` is a time."""
    if solver != "auto":
        get_solver(solver)
    validate_time_limit(time_limit)


def validate_time_limit(time_limit: float | None) -> None:
    """Raise ValueError unless `time_limit` is None or a positive number."""
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise ValueError(f"time_limit is {time_limit!r}. Give a positive number of seconds.")
