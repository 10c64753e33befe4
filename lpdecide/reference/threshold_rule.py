"""A threshold on the likelihood ratio that may randomise on one observation, and its searches."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lpdecide._common.tolerances import STRICT_FEASIBILITY_TOLERANCE
from lpdecide._common.validation import FloatArray
from lpdecide.reference.radix_select import Pivot, RadixSelector

_SUM_TOLERANCE = 1e-12  # A long sum may exceed its limit by this fraction through rounding.
_EQUALISER_TOLERANCE = 1e-13  # A smaller relative difference of the risks causes no randomisation.
_LIMIT_TOLERANCE = STRICT_FEASIBILITY_TOLERANCE / 2  # the same for an error and its limit


@dataclass(frozen=True, eq=False)
class ThresholdRule:
    """Decision 1 before the pivot, decision 0 after it, and `probabilities` of both on it."""

    pivot: Pivot
    probabilities: tuple[float, float]
    is_binding: bool = True  # False at an end of the error curve, where the limit's dual is 0

    def get_confusion(self, k: int, decision: int) -> float:
        """Return the probability of `decision` in class `k`."""
        before, after = self.pivot.before.item(k, decision), self.pivot.after.item(k, decision)
        return self.probabilities[0] * before + self.probabilities[1] * after

    def is_feasible(self, limits: Sequence[float], is_strict: bool) -> bool:
        """Return whether both errors are within their `limits`."""
        factor = 1 + (_LIMIT_TOLERANCE if is_strict else _SUM_TOLERANCE)
        return all(self.get_confusion(k, 1 - k) <= limit * factor for k, limit in enumerate(limits))

    def compute_dual(self, k: int) -> float:
        """Return the rate at which the other class's error decreases as class k's increases."""
        own_mass, other_mass = self.pivot.masses[k], self.pivot.masses[1 - k]
        return min(other_mass / own_mass, sys.float_info.max) if self.is_binding else 0.0


def find_equaliser_rule(
    selector: RadixSelector, loss: FloatArray, deterministic: bool
) -> tuple[ThresholdRule, tuple[float, float]]:
    """Return the rule whose two risks are closest, and the prior for which it is a Bayes rule."""
    (correct_loss_0, error_loss_0), (error_loss_1, correct_loss_1) = loss.tolist()
    pivot = selector.find_first(
        lambda c: (
            correct_loss_0 * c[0, 0] + error_loss_0 * c[0, 1]
            >= error_loss_1 * c[1, 0] + correct_loss_1 * c[1, 1]
        )
    )
    terms = np.array([pivot.before, pivot.after]) * loss
    before, after = terms.sum(axis=2).tolist()
    deficit, excess = before[1] - before[0], after[0] - after[1]
    probabilities = _compute_pivot_probabilities(
        pivot, deficit, excess, (_EQUALISER_TOLERANCE * np.abs(terms).sum(axis=(1, 2))).tolist()
    )
    if deterministic and all(probabilities):
        probabilities = (1.0, 0.0) if max(before) <= max(after) else (0.0, 1.0)
    if excess <= 0 and pivot.after[1, 0] == 0:
        prior = 0.0, 1.0
    elif pivot.masses[0] == 0 or (deficit <= 0 and pivot.before[0, 1] == 0):
        prior = 1.0, 0.0
    else:
        first, second = (mass / max(pivot.masses) for mass in pivot.masses)
        weights = (error_loss_1 - correct_loss_1) * second, (error_loss_0 - correct_loss_0) * first
        prior = weights[0] / sum(weights), weights[1] / sum(weights)
    return ThresholdRule(pivot, probabilities), prior


def find_binding_threshold(
    selector: RadixSelector, k: int, limit: float, deterministic: bool
) -> ThresholdRule:
    """Return the rule that minimises the other class's error while class k's is within `limit`."""
    max_error = limit * (1 + (_SUM_TOLERANCE if deterministic else _LIMIT_TOLERANCE))
    if k == 0:
        pivot = selector.find_first(lambda confusion: confusion[0, 1] > max_error)
    else:
        pivot = selector.find_first(lambda confusion: confusion[1, 0] <= max_error)
    before, after = pivot.before.item(k, 1 - k), pivot.after.item(k, 1 - k)
    conservative, permissive = ((1.0, 0.0), (0.0, 1.0)) if k == 0 else ((0.0, 1.0), (1.0, 0.0))
    is_curve_end = (pivot.after[1, 0] if k == 0 else pivot.before[0, 1]) == 0
    if pivot.masses[0] == 0:
        return ThresholdRule(pivot, (0.0, 1.0), is_binding=False)
    if max(before, after) <= max_error:
        return ThresholdRule(pivot, permissive, is_binding=not is_curve_end)
    if deterministic:
        return ThresholdRule(pivot, conservative)
    sign = 1 if k == 0 else -1
    return ThresholdRule(
        pivot,
        _compute_pivot_probabilities(
            pivot, sign * (limit - before), sign * (after - limit), [_LIMIT_TOLERANCE * limit] * 2
        ),
    )


def _compute_pivot_probabilities(
    pivot: Pivot, deficit: float, excess: float, tolerances: list[float]
) -> tuple[float, float]:
    """Interpolate to a target that is `deficit` above one side and `excess` below the other."""
    if pivot.masses[0] == 0:
        return 0.0, 1.0
    if deficit <= tolerances[0]:
        return 1.0, 0.0
    if excess <= tolerances[1]:
        return 0.0, 1.0
    return excess / (deficit + excess), deficit / (deficit + excess)
