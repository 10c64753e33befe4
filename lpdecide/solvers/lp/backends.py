"""General LP solvers, each behind the same call."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from lpdecide._common.highs import PRECISE_OPTIONS, get_max_iterations
from lpdecide._common.linear_program import GrowingLP, LinearProgram, LPSolution
from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import MACHINE_EPSILON
from lpdecide._common.validation import FloatArray
from lpdecide._common.workers import call_in_worker_process, call_in_worker_thread
from lpdecide.solvers.lp.session import HighsSession

Resolve: TypeAlias = Callable[[SolveContext, float], LPSolution | None]
"""Solves a growing LP as it now stands, or returns None if it finds no optimum.

The number is the relative error of the last answer, or 0 to ask for the tightest tolerances.
"""

# Neither linprog nor cvxpy can be cancelled. An LP with more entries than this may take seconds,
# so it runs in a process that can be killed. Under a time limit, a tenth as many suffice.
_MAX_ENTRIES_IN_THREAD = 100_000

_CVXPY_OPTIONS: dict[str, dict[str, object]] = {
    "CLARABEL": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12},
    "HIGHS": dict(PRECISE_OPTIONS),
    "OSQP": {"eps_abs": 1e-10, "eps_rel": 1e-10, "max_iter": 100_000},
    "SCS": {"eps_abs": 1e-10, "eps_rel": 1e-10},
}


@dataclass(frozen=True)
class Scaling:
    """The scale at which a solver works best, and what it resolves there."""

    row_scale: float = 1e3  # the LP's value of one row scale, so that absolute tolerances are tight
    cost_scale: float = 1e3  # likewise for reduced costs
    entry_scale: float = 1.0  # the largest entry of a column
    max_step: float = np.inf  # a trust region for each pivot and row, in the LP's units
    margin: float = 0.0  # the fraction of its limit by which each constraint is tightened
    primal_noise: float = 1e-14  # smaller probabilities are the solver's rounding
    min_dual: float = 2e-12  # the smallest scaled dual that it tells from 0
    safe_dual: float = 1e-11  # a scaled dual above the entries that it drops
    dual_noise: float = 1e-11  # smaller relative differences in duals are its rounding
    drops_entries: bool = True  # whether it ignores small entries of the matrix
    is_binary: bool = False  # whether pivots are variables of 0 or 1, which cannot be scaled

    def magnify_lp(self, factor: float) -> Self:
        """Scale the LP up, so that the solver's tolerances and the entries that it drops shrink."""
        entry_factor = factor if self.drops_entries else 1.0
        return replace(
            self,
            row_scale=factor * self.row_scale,
            entry_scale=entry_factor * self.entry_scale,
            min_dual=self.min_dual / entry_factor,
        )

    def restrict_steps(self, factor: float) -> Self:
        """Magnify within a trust region, for a solver whose tolerance is relative to the bounds."""
        return replace(self.magnify_lp(factor), max_step=1.0, primal_noise=MACHINE_EPSILON / 2)


@dataclass(frozen=True)
class Backend:
    """A general LP solver. `attach` takes an LP, and duals from which it may start."""

    attach: Callable[[GrowingLP, FloatArray], Resolve]
    scaling: Scaling = Scaling()
    returns_vertex: bool = True  # False for an interior-point or first-order method


def build_cvxpy_backend(solver: str) -> Backend:
    """Build the back end for one of cvxpy's installed solvers."""
    import cvxpy as cp

    installed = cp.installed_solvers()  # type: ignore[no-untyped-call]
    if solver not in installed:
        raise ValueError(
            f'cvxpy has no installed solver "{solver}". Use one of {", ".join(installed)}.'
        )
    attach = partial(_attach_stateless, partial(_run_cvxpy, solver))
    if solver in ("HIGHS", "SCIPY"):
        return Backend(attach, (HIGHS if solver == "HIGHS" else LINPROG).scaling)
    scaling = Scaling(
        row_scale=1.0,
        cost_scale=1.0,
        primal_noise=1e-11,
        dual_noise=1e-7,
        safe_dual=1e-8,
        drops_entries=False,
    )
    return Backend(attach, scaling, returns_vertex=False)


def _attach_highs(lp: GrowingLP, initial_duals: FloatArray, **options: bool) -> Resolve:
    return HighsSession(lp, initial_duals, **options).solve


def _attach_stateless(
    run: Callable[[LinearProgram], LPSolution | None], lp: GrowingLP, _initial_duals: FloatArray
) -> Resolve:
    def resolve(context: SolveContext, _error: float = 0.0) -> LPSolution | None:
        context.check_deadline()
        context.count_lp(lp.row_count, lp.column_count)
        call = partial(run, lp.to_linear_program())
        max_entries = _MAX_ENTRIES_IN_THREAD / (10 if context.has_deadline else 1)
        if lp.entry_count > max_entries:
            return call_in_worker_process(call, context)
        solution = call_in_worker_thread(call, context)
        context.check_deadline()
        return solution

    return resolve


def _run_linprog(lp: LinearProgram) -> LPSolution | None:
    from scipy.optimize import linprog

    tolerances = {name: value for name, value in PRECISE_OPTIONS.items() if "tolerance" in name}
    simplex = {"presolve": False, "maxiter": get_max_iterations(*lp.matrix.shape)}
    for method, options in [("highs-ds", simplex), ("highs-ipm", {"maxiter": 1000})]:
        result = linprog(  # type: ignore[call-overload]
            lp.costs,
            A_ub=lp.matrix.to_scipy(),
            b_ub=lp.bounds,
            bounds=np.column_stack([lp.lower, lp.upper]),
            method=method,
            options={**options, **tolerances},
        )
        if result.status == 0:
            return LPSolution(result.x, -result.ineqlin.marginals)
    return None


def _run_cvxpy(solver: str, lp: LinearProgram) -> LPSolution | None:
    import cvxpy as cp

    x = cp.Variable(len(lp.costs), bounds=[lp.lower, lp.upper])
    rows = cp.Constant(lp.matrix.to_scipy()) @ x <= lp.bounds
    problem: Any = cp.Problem(cp.Minimize(lp.costs @ x), [rows])
    try:
        with warnings.catch_warnings():
            # The certificate, and not the solver, says whether an answer is accurate.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(solver=solver, **_CVXPY_OPTIONS.get(solver, {}))
    except cp.SolverError:
        return None
    except ValueError as error:
        if "invalid solution" not in str(error):  # cvxpy's error for a status that it does not list
            raise
        return None
    if x.value is None or rows.dual_value is None:
        return None
    return LPSolution(np.asarray(x.value), np.atleast_1d(rows.dual_value))


HIGHS = Backend(_attach_highs)
HIGHS_WITHOUT_RESTARTS = Backend(partial(_attach_highs, may_restart=False))
HIGHS_AFTER_INTERIOR_POINT = Backend(partial(_attach_highs, is_cold=True))
LINPROG = Backend(
    partial(_attach_stateless, _run_linprog),
    Scaling(min_dual=1e-11, dual_noise=1e-10, safe_dual=2e-9),
)
