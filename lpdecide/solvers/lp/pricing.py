"""Pricing: choose the columns that a restricted master lacks."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lpdecide._common.tolerances import MACHINE_EPSILON, MIN_SCALE
from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.table import compute_argmin, compute_costs, map_costs
from lpdecide.solvers.lp.master import RestrictedMaster
from lpdecide.solvers.lp.pivots import Pivots
from lpdecide.tasks.program import Program

_MAX_PIVOTS_WITHOUT_PRICING = 600
_MIN_INITIAL_PIVOTS, _INITIAL_PIVOTS_PER_ROW, _MAX_INITIAL_PIVOTS_PER_OBSERVATION = 470, 10, 3
_MIN_COST_FRACTION = 1e-3  # of the mean, below which an observation is too light to come first


@dataclass(frozen=True, eq=False)
class Pricing:
    """Each observation's best pivot under a loss. Arrays are (observations,)."""

    bayes_risk: float
    decisions: IndexArray  # the best decision other than the current one
    reduced_costs: FloatArray  # its cost minus that of the current decision
    cost_magnitudes: FloatArray  # the sum of the two costs' absolute values

    @classmethod
    def from_loss(cls, table: FloatArray, loss: FloatArray, current: IndexArray) -> Self:
        """Price every observation against its `current` decision, in one pass."""
        with np.errstate(over="ignore", invalid="ignore"):
            parts = zip(*map_costs(_price_chunk, table, loss, current), strict=True)
            decisions, costs, current_costs = map(np.concatenate, parts)
            risk = float(np.minimum(costs, current_costs).sum())
            return cls(
                risk, decisions, costs - current_costs, np.abs(costs) + np.abs(current_costs)
            )

    def select_improving(self, negligible_gain: float, count: int) -> Pivots:
        """Select the `count` pivots that gain most, but none whose gains are negligible in sum."""
        gains = -self.reduced_costs
        observations = np.flatnonzero(gains > 4 * MACHINE_EPSILON * self.cost_magnitudes)
        observations = observations[gains[observations].argsort()]
        first = gains[observations].cumsum().searchsorted(negligible_gain)
        return self._get_pivots(observations[first:][-count:])

    def _get_pivots(self, observations: IndexArray) -> Pivots:
        return Pivots(observations, self.decisions[observations].astype(np.intp))


def select_initial_pivots(
    program: Program, table: FloatArray, duals: FloatArray, current: IndexArray, row_count: int
) -> Pivots:
    """Select every pivot of a small LP, and else those nearest to paying off at `duals`."""
    observation_count, decision_count = table.shape[1], program.decision_count
    if observation_count * (decision_count - 1) <= _MAX_PIVOTS_WITHOUT_PRICING:
        return list_allowed_pivots(program, table)
    count = _MIN_INITIAL_PIVOTS + _INITIAL_PIVOTS_PER_ROW * row_count
    count = min(count, _MAX_INITIAL_PIVOTS_PER_OBSERVATION * observation_count)

    # Half go to each decision in turn, since a row may need one whose margins are all poor.
    quota_per_observation = count / (2 * decision_count * observation_count)

    def select_nearest(
        costs: FloatArray, current: IndexArray, indices: IndexArray
    ) -> tuple[NDArray[Any], ...]:
        current_costs = costs[current, np.arange(len(current))]
        magnitudes = np.abs(costs) + np.abs(current_costs)
        # The floor keeps observations without noticeable mass from coming first.
        floor = _MIN_COST_FRACTION * np.abs(current_costs).mean() + MIN_SCALE
        margins = (costs - current_costs + floor) / magnitudes
        margins[current, np.arange(len(current))] = np.inf
        if quota := min(round(quota_per_observation * len(current)), len(current) - 1):
            best_entries = (
                np.arange(decision_count)[:, None],
                margins.argpartition(quota)[:, :quota],
            )
            margins[best_entries] -= 2  # A margin is at most about 1, so these come first.
        nearest = _find_smallest(margins.ravel(), count)
        decisions, observations = np.divmod(nearest, len(current))
        return indices[observations], decisions, margins.ravel()[nearest]

    with np.errstate(all="ignore"):
        parts = map_costs(
            select_nearest,
            table,
            program.compute_loss(duals),
            current,
            np.arange(observation_count),
        )
    observations, decisions, margins = map(np.concatenate, zip(*parts, strict=True))
    return Pivots(observations, decisions)[_find_smallest(margins, count)]


def _find_smallest(values: FloatArray, count: int) -> IndexArray:
    indices = values.argpartition(count)[:count] if len(values) > count else np.arange(len(values))
    return indices[values[indices] < np.inf]


def list_allowed_pivots(program: Program, table: FloatArray) -> Pivots:
    """List every decision that no zero bound forbids, for every observation with mass."""
    is_allowed = np.outer(table.any(axis=0), np.ones(program.decision_count, np.bool_))
    if program.is_zero_bound.any():
        is_allowed &= compute_costs(table, program.compute_loss(np.zeros(program.row_count))).T == 0
    return Pivots.from_mask(is_allowed)


def select_pivots_for_rows(master: RestrictedMaster, rows: IndexArray) -> Pivots:
    """Select about one new pivot for each of `rows`: those that lower their sum most."""
    program, table = master.program, master.table
    count = min(len(rows) // table.shape[1], program.decision_count - 1)
    if not count:
        return master.pivots[:0]
    weights = np.zeros(program.row_count)
    weights[rows] = master.row_scales[rows].min() / master.row_scales[rows]
    costs = np.hstack(map_costs(np.asarray, table, program.compute_loss(weights)))
    present = master.pivots + Pivots.from_decisions(master.base_decisions)
    costs[present.decisions, present.observations] = np.inf
    decisions = costs.argpartition(count - 1, axis=0)[:count]
    ranks, observations = np.isfinite(np.take_along_axis(costs, decisions, axis=0)).nonzero()
    return Pivots(observations, decisions[ranks, observations])


def _price_chunk(costs: FloatArray, current: IndexArray) -> tuple[NDArray[Any], ...]:
    indices = np.arange(len(current))
    current_costs = costs[current, indices]
    costs[current, indices] = np.inf
    decisions = compute_argmin(costs)
    return decisions, costs[decisions, indices], current_costs
