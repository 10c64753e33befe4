"""The certificate: how good a strategy is, recomputed from the table with no trust in a solver."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lpdecide._common.formatting import format_number
from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import ACCEPTABLE_GAP, MIN_SCALE, OPTIMALITY_TOLERANCE
from lpdecide._common.validation import FloatArray, as_read_only
from lpdecide.models.table import Table, aggregate_columns, compute_bayes_risk, find_best_decisions
from lpdecide.solvers.certificate.duality import (
    DualBound,
    build_dual_bound,
    compute_dual_bound,
)
from lpdecide.solvers.certificate.scaling import compute_row_scales, iterate_repaired_duals
from lpdecide.tasks.problem import Problem
from lpdecide.tasks.program import Evaluation, Program

_MIN_REPAIRED_DUAL = 1e-11


@dataclass(frozen=True)
class PrimalEvaluation:
    """A strategy's value under a task, and its largest violation of a constraint."""

    value: float
    violation: float
    relative_violation: float  # the largest violation as a fraction of its row's magnitude

    @classmethod
    def from_evaluation(cls, problem: Problem, evaluation: Evaluation) -> Self:
        """Restate `evaluation` with the sign of the user's objective."""
        violation = evaluation.rows[problem.program.is_constraint].max(initial=0.0)
        value = -evaluation.value if problem.maximise else evaluation.value
        return cls(value + 0.0, float(violation), evaluation.relative_violation)


@dataclass(frozen=True, eq=False)
class Certificate(PrimalEvaluation):
    """A strategy's value, and a bound that no feasible strategy can beat.

    Attributes
    ----------
    value : float
        The strategy's objective.
    violation, relative_violation : float
        The largest violation of a constraint, and the largest as a fraction of its terms.
    gap : float
        How far the value is from the bound. It is negative only by rounding or by a violation.
    size : float
        What the gap is measured against: the absolute value, plus an allowance for rounding.
    lower_bound, upper_bound : float
        The optimum lies between them, if the strategy is feasible. One of them is the value.
    prices : ndarray
        The duals of the LP's rows. A limit of 0 has an infinite dual.
    loss : ndarray of shape (classes x interventions, decisions)
        The loss of the Bayes task that the duals define. Its risk gives the bound.
    is_refined : bool
        False if `solve` could not reduce the violation to rounding.

    Examples
    --------
    >>> import lpdecide as lpd
    >>> model = lpd.Model([[0.9, 0.1], [0.1, 0.9]])
    >>> certificate = lpd.check(model, lpd.Minimax(), [[1, 0], [0.5, 0.5]])
    >>> certificate.proved, round(certificate.value, 6), round(certificate.lower_bound, 6)
    (False, 0.55, 0.1)
    """

    gap: float
    size: float
    lower_bound: float
    upper_bound: float
    prices: FloatArray = field(repr=False)
    loss: FloatArray = field(repr=False)
    is_refined: bool = field(default=True, repr=False)

    @property
    def relative_gap(self) -> float:
        """The gap as a fraction of `size`."""
        return self.gap / max(self.size, MIN_SCALE)

    @property
    def proved(self) -> bool:
        """Whether the strategy is feasible and the relative gap, on either side, within 1e-6."""
        is_feasible = self.is_refined and self.relative_violation <= OPTIMALITY_TOLERANCE
        return is_feasible and abs(self.relative_gap) <= OPTIMALITY_TOLERANCE

    def __str__(self) -> str:
        return (
            f"{'proved' if self.proved else 'not proved'} optimal: "
            f"value {format_number(self.value)}, gap {format_number(self.gap, 2)}, "
            f"limits broken by {format_number(self.violation, 2)}"
        )


def build_certificate(problem: Problem, bound: DualBound) -> Certificate:
    """Restate `bound` with the sign of the user's objective."""
    program, primal = problem.program, PrimalEvaluation.from_evaluation(problem, bound.evaluation)
    return Certificate(
        **vars(primal),
        gap=bound.gap,
        size=bound.size,
        lower_bound=primal.value if problem.maximise else bound.lower_bound,
        upper_bound=0.0 - bound.lower_bound if problem.maximise else primal.value,
        prices=as_read_only(np.where(program.is_zero_bound, np.inf, bound.duals)[1:]),
        loss=as_read_only(program.compute_loss(bound.duals)),
        is_refined=bound.evaluation.residual <= 1,
    )


def tighten_dual_bound(
    program: Program, table: Table, evaluation: Evaluation, duals: FloatArray, context: SolveContext
) -> DualBound:
    """Compute the best bound from `duals`, as they are or repaired for a solver's rounding."""
    best = first = compute_dual_bound(program, table, evaluation, duals, context)
    if best.relative_gap > ACCEPTABLE_GAP:
        scales = compute_row_scales(program, evaluation, first.duals)
        for repaired in iterate_repaired_duals(program, first.duals, scales, _MIN_REPAIRED_DUAL):
            bound = compute_dual_bound(program, table, evaluation, repaired, context)
            best = max(best, bound, key=lambda candidate: candidate.lower_bound)
    if best.relative_gap > OPTIMALITY_TOLERANCE and first.lower_bound > -np.inf:
        best = min(
            best, _add_response_rounding(program, table, first), key=lambda bound: bound.error
        )
    return best


def _add_response_rounding(program: Program, table: Table, bound: DualBound) -> DualBound:
    """Also allow for the rounding of the bound's own terms, which are those of the best response.

    This matters where the optimum is 0 and the strategy itself has no terms.
    """
    loss = program.compute_loss(bound.duals)
    response = aggregate_columns(table, find_best_decisions(table, loss), program.decision_count)
    magnitudes = np.maximum(
        bound.evaluation.row_magnitudes, program.compute_term_magnitudes(response)
    )
    risk = compute_bayes_risk(table, loss)
    return build_dual_bound(program, bound.evaluation, bound.duals, risk, magnitudes)
