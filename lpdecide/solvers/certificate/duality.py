"""The lower bound that duals prove.

Duals turn a program into a Bayes task, and no feasible strategy has a value below that task's
risk. This is weak duality: it holds for any feasible duals, wherever they came from.
"""

from dataclasses import dataclass

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import (
    MACHINE_EPSILON,
    MAX_ROUNDING_ALLOWANCE,
    MIN_SCALE,
    OPTIMALITY_TOLERANCE,
    ROUNDING_TOLERANCE,
    TARGET_GAP,
)
from lpdecide._common.validation import FloatArray
from lpdecide.models.table import Table, compute_bayes_risk
from lpdecide.tasks.program import Evaluation, Program


@dataclass(frozen=True, eq=False)
class DualBound:
    """A strategy's evaluation, set against the lower bound that `duals` prove."""

    evaluation: Evaluation
    duals: FloatArray
    lower_bound: float
    rounding: float = 0.0  # the gap that rounding alone can cause
    constant: float = 0.0  # the part of the value that no strategy changes

    @property
    def gap(self) -> float:
        """The value minus the bound. It is negative only by rounding or by a violation."""
        return self.evaluation.value - self.lower_bound

    @property
    def is_positive(self) -> bool:
        """Whether the bound proves that the optimum is above 0, beyond rounding."""
        return self.lower_bound > self.rounding

    @property
    def magnitude(self) -> float:
        """The absolute value, or that of its variable part if this is smaller."""
        value = self.evaluation.value
        return min(abs(value), abs(value - self.constant))

    @property
    def size(self) -> float:
        """What the gap is measured against, so that a gap of `rounding` is just tolerated."""
        return self.magnitude + self.rounding / OPTIMALITY_TOLERANCE

    @property
    def relative_gap(self) -> float:
        """The gap as a fraction of `size`."""
        return self.gap / max(self.size, MIN_SCALE)

    @property
    def error(self) -> float:
        """The largest defect of the proof, on the scale of a relative gap."""
        residual = OPTIMALITY_TOLERANCE * self.evaluation.residual
        return max(abs(self.relative_gap), self.evaluation.relative_violation, residual)

    @property
    def target_gap(self) -> float:
        """The gap below which further work is pointless."""
        return TARGET_GAP * self.magnitude + self.rounding / 2

    @property
    def has_converged(self) -> bool:
        """Whether the strategy is as good as the solvers aim for."""
        evaluation = self.evaluation
        is_feasible = (
            evaluation.relative_violation <= TARGET_GAP / 10 and evaluation.residual <= 0.5
        )
        return is_feasible and abs(self.gap) <= self.target_gap


def compute_dual_bound(
    program: Program, table: Table, evaluation: Evaluation, duals: FloatArray, context: SolveContext
) -> DualBound:
    """Compute what `duals` prove about a strategy, in one pass over the table."""
    feasible = make_dual_feasible(program, duals)
    if feasible is None:
        return DualBound(evaluation, duals, -np.inf)
    context.count_pass(table.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        risk = compute_bayes_risk(table, program.compute_loss(feasible))
    return build_dual_bound(program, evaluation, feasible, risk)


def build_dual_bound(
    program: Program,
    evaluation: Evaluation,
    duals: FloatArray,
    bayes_risk: float,
    magnitudes: FloatArray | None = None,
) -> DualBound:
    """Build the bound from feasible `duals` and the risk of their Bayes task.

    Rounding is measured by the Lagrangian's terms, dual times row magnitude, so that a row with no
    dual excuses nothing. Rounding beyond `MAX_ROUNDING_ALLOWANCE` excuses nothing either: the
    program is then ill-conditioned, and the uncertainty is taken off the bound.
    """
    magnitudes = evaluation.row_magnitudes if magnitudes is None else magnitudes
    constant = float(program.offsets[0])
    with np.errstate(over="ignore", invalid="ignore"):
        bound = bayes_risk + float(duals @ program.offsets)
        terms = float(duals @ magnitudes) + abs(constant)
    if not (np.isfinite(bound) and np.isfinite(terms)):
        return DualBound(evaluation, duals, -np.inf)
    rounding = ROUNDING_TOLERANCE * terms
    max_allowance = MAX_ROUNDING_ALLOWANCE * max(program.objective_norm, abs(evaluation.value))
    allowance = min(rounding, max_allowance)
    bound -= MACHINE_EPSILON * float(duals @ program.offset_magnitudes) + (rounding - allowance)
    return DualBound(evaluation, duals, bound, allowance, constant)


def make_dual_feasible(program: Program, duals: FloatArray) -> FloatArray | None:
    """Find feasible duals near `duals`, or None."""
    nonnegative = np.where((duals > 0) & (duals < np.inf), duals, 0.0)
    nonnegative[0] = 1
    return program.auxiliary.project_duals(nonnegative)


def has_allowed_decisions(program: Program, table: Table) -> bool:
    """Return whether the zero bounds leave each observation at least one decision."""
    if not program.is_zero_bound.any():
        return True
    return compute_bayes_risk(table, program.compute_loss(np.zeros(program.row_count))) == 0
