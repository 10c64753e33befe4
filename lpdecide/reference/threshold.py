"""Minimax, Neyman-Pearson and Wald strategies for two classes: thresholds on the likelihood ratio.

Each solver takes a table (2, observations), and returns a strategy that is Pareto optimal in the
task's rows. If `deterministic`, it is the best feasible threshold rule that does not randomise. The
duals are always those of the randomised optimum.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.solution import NoSolutionError, Solution
from lpdecide.models.table import Table
from lpdecide.reference.closed_form import compute_bayes_decisions
from lpdecide.reference.radix_select import RadixSelector
from lpdecide.reference.threshold_rule import (
    ThresholdRule,
    find_binding_threshold,
    find_equaliser_rule,
)

_REJECT = 2


def solve_minimax(table: Table, loss: FloatArray, deterministic: bool = False) -> Solution:
    """Minimise the larger risk under a 2 x 2 `loss`. Duals: 1, then the least favourable prior."""
    (correct_loss_0, error_loss_0), (error_loss_1, correct_loss_1) = loss.tolist()
    regrets = error_loss_0 - correct_loss_0, error_loss_1 - correct_loss_1
    if min(regrets) <= 0 <= max(regrets):
        return _solve_dominant_decision(table, loss)
    is_swapped = regrets[0] < 0
    oriented_loss = loss[:, ::-1] if is_swapped else loss
    selector = RadixSelector(table)
    rule, prior = find_equaliser_rule(selector, oriented_loss, deterministic)
    is_lower = selector.get_lower_mask(rule.pivot)
    decisions, probabilities = is_lower, rule.probabilities
    if is_swapped:
        decisions, probabilities = ~is_lower & table.any(axis=0), probabilities[::-1]
    strategy = _build_strategy(decisions.view(np.uint8), {rule.pivot.index: probabilities}, 2)
    return Solution(strategy, np.array([1.0, *prior]))


def solve_neyman_pearson(
    table: Table, limits: Sequence[float | None], deterministic: bool = False
) -> Solution:
    """Minimise the error of the class whose limit is None, or the mean error if both have limits.

    Duals: 1, then one for each limit.
    """
    selector = RadixSelector(table)
    active_limits = {k: limit for k, limit in enumerate(limits) if limit is not None}
    rules = [
        find_binding_threshold(selector, k, limit, deterministic)
        for k, limit in active_limits.items()
    ]
    if len(active_limits) == 1:
        return Solution(
            _build_threshold_strategy(selector, rules[0], 2),
            np.array([1.0, rules[0].compute_dual(*active_limits)]),
        )
    solution = _minimise_mean_error(selector, rules, list(active_limits.values()), 2)
    if solution is None:
        raise NoSolutionError("no threshold on the likelihood ratio satisfies both limits")
    return solution


def solve_wald(
    table: Table, limits: Sequence[float | None], deterministic: bool = False
) -> Solution:
    """Minimise the larger rejection rate, with each class's error within its limit, if any.

    Duals: 1, one for each class's rejection rate, then one for each limit.
    """
    selector = RadixSelector(table)
    active_limits = [limit for limit in limits if limit is not None]
    zero_rejection_duals = np.array([1.0, 0.5, 0.5] + [0.0] * len(active_limits))
    if len(active_limits) == 1:
        error_free_rule = find_binding_threshold(
            selector, int(limits[0] is None), 0.0, deterministic
        )
        return Solution(
            _build_threshold_strategy(selector, error_free_rule, 3), zero_rejection_duals
        )
    low, high = (
        find_binding_threshold(selector, k, limit, deterministic)
        for k, limit in enumerate(active_limits)
    )
    solution = _minimise_mean_error(selector, [low, high], active_limits, 3)
    if solution is not None:
        return Solution(solution.strategy, zero_rejection_duals)
    first_rejection_rate = high.get_confusion(0, 1) - low.get_confusion(0, 1)
    second_rejection_rate = low.get_confusion(1, 0) - high.get_confusion(1, 0)
    if deterministic:
        duals = solve_wald(table, limits).duals
    elif first_rejection_rate >= second_rejection_rate:
        duals = np.array([1.0, 1.0, 0.0, 1.0, high.compute_dual(1)])
    else:
        duals = np.array([1.0, 0.0, 1.0, low.compute_dual(0), 1.0])
    return Solution(_build_rejection_strategy(selector, low, high), duals)


def _solve_dominant_decision(table: Table, loss: FloatArray) -> Solution:
    """Return the minimax solution when one decision is the best for both classes."""
    decisions = compute_bayes_decisions(table, np.sign(loss - loss.min(axis=1, keepdims=True)))
    risks = loss.min(axis=1) * table.sum(axis=1, dtype=np.float64)
    return Solution(
        CompactStrategy.from_decisions(decisions, 2), np.array([1.0, *np.eye(2)[risks.argmax()]])
    )


def _minimise_mean_error(
    selector: RadixSelector, rules: list[ThresholdRule], limits: list[float], decision_count: int
) -> Solution | None:
    """Return the feasible rule nearest to a ratio of 1, given the `rules` that bind each limit."""
    low, high = rules
    if high.pivot.masses[0] >= high.pivot.masses[1]:
        candidates = high, low
    elif low.pivot.masses[0] < low.pivot.masses[1]:
        candidates = low, high
    else:
        decisions = (selector.table[0] < selector.table[1]).view(np.uint8)
        return Solution(
            CompactStrategy.from_decisions(decisions, decision_count), np.array([1.0, 0.0, 0.0])
        )
    # The second can help only where the limits are so tight that the two differ by rounding.
    for is_strict, rule in product((True, False), candidates):
        if rule.is_feasible(limits, is_strict):
            duals = [max(rule.compute_dual(k) - 1, 0.0) / 2 for k in (0, 1)]
            return Solution(
                _build_threshold_strategy(selector, rule, decision_count), np.array([1.0, *duals])
            )
    return None


def _build_threshold_strategy(
    selector: RadixSelector, rule: ThresholdRule, decision_count: int
) -> CompactStrategy:
    distribution = (*rule.probabilities, 0.0)[:decision_count]
    decisions = selector.get_lower_mask(rule.pivot).view(np.uint8)
    return _build_strategy(decisions, {rule.pivot.index: distribution}, decision_count)


def _build_rejection_strategy(
    selector: RadixSelector, low: ThresholdRule, high: ThresholdRule
) -> CompactStrategy:
    decisions = selector.get_lower_mask(high.pivot) * np.uint8(_REJECT)
    decisions >>= selector.get_lower_mask(low.pivot)
    (low_remainder, second), (first, high_remainder) = low.probabilities, high.probabilities
    distributions = {
        low.pivot.index: (0.0, second, low_remainder),
        high.pivot.index: (first, 0.0, high_remainder),
    }
    if len(distributions) == 1:
        remainder = (
            low_remainder - first if low_remainder < high_remainder else high_remainder - second
        )
        distributions = {low.pivot.index: (first, second, max(remainder, 0.0))}
    return _build_strategy(decisions, distributions, 3)


def _build_strategy(
    decisions: IndexArray, pivots: Mapping[int, Sequence[float]], decision_count: int
) -> CompactStrategy:
    """Return the strategy that follows `decisions`, except for the distributions in `pivots`."""
    distributions = np.eye(decision_count + len(pivots), decision_count)
    count = decision_count
    for index, distribution in pivots.items():
        if distribution.count(0.0) == decision_count - 1:
            decisions[index] = distribution.index(max(distribution))
        else:
            decisions[index], distributions[count] = count, distribution
            count += 1
    return CompactStrategy(decisions, distributions[decision_count:count])
