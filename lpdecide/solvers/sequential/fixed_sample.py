"""The fixed-sample test at one stage. No sequential test that stops by then has smaller errors."""

from contextlib import suppress
from math import ceil

import numpy as np

from lpdecide._common.exceptions import AccuracyError, InfeasibleError
from lpdecide._common.formatting import format_rounded_up
from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import OPTIMALITY_TOLERANCE, TARGET_GAP
from lpdecide._common.validation import FloatArray, IndexArray, quote_name
from lpdecide.models.model import Model
from lpdecide.models.state_flow import split_states
from lpdecide.solvers.dispatch import find_proved_optimum
from lpdecide.solvers.registry import select_solvers
from lpdecide.solvers.sequential.flows import Flows
from lpdecide.solvers.sequential.masses import NEGLIGIBLE_MASS, StateMasses
from lpdecide.solvers.sequential.performance import Performance
from lpdecide.tasks.sequential_problem import SequentialProblem
from lpdecide.tasks.standard import NeymanPearson

_SIZE_GROWTH = 1.4
_MASS_ERROR = 1e-10
# At the smallest feasible limits the sample size has an unbounded slope, so no value can be proved.
# The nearest limits are therefore reported with this relative margin.
_MARGIN = OPTIMALITY_TOLERANCE / 2


def find_fixed_sample_test(masses: StateMasses, sample_size: int) -> Flows:
    """Return the flows at `sample_size` of a test within the limits that always stops there.

    Raises InfeasibleError, with the nearest limits, if there is none.
    """
    problem, (layer, alpha, is_feasible) = masses.problem, _apply_bayes_rule(masses, sample_size)
    if not is_feasible:
        hypotheses, chunks = problem.hypotheses.tolist(), split_states(problem.states, len(layer))
        table = np.hstack([masses.get_masses(hypotheses, layer[chunk]) for chunk in chunks])
        feasible_alpha = _solve_neyman_pearson(problem, table, sample_size, masses.context)
        # Where the masses underflow, only the Bayes rule's logarithms tell the hypotheses apart.
        is_resolved = table.max(axis=0) > NEGLIGIBLE_MASS
        alpha[is_resolved, 1:] = feasible_alpha[is_resolved]
    return Flows(layer, alpha)


def estimate_fixed_sample_size(masses: StateMasses) -> int:
    """Return a sample size at which some test is within the limits, or else the horizon."""
    sample_size, horizon = 1, masses.problem.states.horizon
    while sample_size < horizon and not _apply_bayes_rule(masses, sample_size)[2]:
        sample_size = ceil(_SIZE_GROWTH * sample_size)
    return min(sample_size, horizon)


def _apply_bayes_rule(masses: StateMasses, sample_size: int) -> tuple[IndexArray, FloatArray, bool]:
    """Return the states of one size, the flows of a Bayes rule on them, and if it is feasible.

    The rule weights each error by the reciprocal of its limit, so it is feasible unless the limits
    are close to the smallest attainable.
    """
    problem = masses.problem
    layer = np.arange(*problem.states.layer_starts[sample_size : sample_size + 2])
    decisions = masses.compute_decisions(problem.inverse_limits, layer)
    alpha = np.eye(1 + len(problem.limits))[1 + decisions]
    errors = Performance.from_flows(masses, layer, alpha).errors
    return layer, alpha, bool((errors <= problem.limits).all())


def _solve_neyman_pearson(
    problem: SequentialProblem, table: FloatArray, sample_size: int, context: SolveContext
) -> FloatArray:
    """Return probabilities (states, decisions) that satisfy the limits on `table`."""
    # The masses come from logarithms, so a limit may be out of reach through their rounding alone.
    with suppress(InfeasibleError):
        return _find_feasible_strategy(problem, table, problem.limits, context)
    try:
        return _find_feasible_strategy(problem, table, problem.limits * (1 + _MASS_ERROR), context)
    except InfeasibleError as error:
        nearest = {k: min(limit * (1 + _MARGIN), 1.0) for k, limit in error.nearest.items()}
        listed = ", ".join(
            f"{format_rounded_up(limit)} for {quote_name(name)}" for name, limit in nearest.items()
        )
        raise InfeasibleError(
            f"no test with at most {sample_size:,} observations satisfies the error limits. The "
            f"nearest limits that one does satisfy are {listed}. Allow more observations, or raise "
            "the limits.",
            nearest,
        ) from None


def _find_feasible_strategy(
    problem: SequentialProblem, table: FloatArray, limits: FloatArray, context: SolveContext
) -> FloatArray:
    task = NeymanPearson(dict(zip(problem.decisions, limits.clip(max=1).tolist(), strict=True)))
    fixed_problem = task.build_problem(Model(table, problem.decisions))
    solvers = select_solvers(fixed_problem, task, "auto")
    try:
        return find_proved_optimum(fixed_problem, task, solvers, context).alpha
    except AccuracyError as error:
        # Only feasibility matters here, not the mean error that the task minimises.
        if error.result is None or error.result.certificate.relative_violation > TARGET_GAP:
            raise
        return np.asarray(error.result.alpha)
