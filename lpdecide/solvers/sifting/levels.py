"""The nested tables of sifting, and the samples on which their duals are estimated.

A level's sums would hide how far the duals can move. So each level keeps a sample of the
observations that it aggregated, and the samples of all levels together stand for the whole table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import TARGET_GAP
from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.table import Table, compute_costs, subtract_row_minima
from lpdecide.solvers.sifting.margins import DecisionMargins, compute_bayes_confusion
from lpdecide.solvers.sifting.planning import mark_members, plan_reduction
from lpdecide.solvers.sifting.reduction import Reduction
from lpdecide.solvers.sifting.sampling import Sample, sample_systematically
from lpdecide.solvers.sifting.smoothed_dual import maximise_smoothed_dual
from lpdecide.tasks.program import Program

_COOLING = 10  # how much lower than its edge a working set's temperature is
_SAFETY_TEMPERATURES = 0.5  # the margin that an aggregated observation must keep
_EDGE_WIDTHS = 2  # a sampled observation within this many widths stands for one at the edge
_OUTSIDE_SAMPLES_PER_ROW = 60
_MIN_CLOSENESS = 0.02
_MIN_INSIDE_SAMPLE_SIZE = 1500
_INSIDE_SAMPLES_PER_ROW = 100


@dataclass(frozen=True, eq=False)
class _OutsideSample:
    """Weighted columns that stand for the observations outside a working set."""

    columns: FloatArray  # (sources, sample)
    decisions: IndexArray  # (sample,): the best decision when the working set was drawn
    cost_factors: FloatArray  # (sample,): what moves the cost of that decision to the edge

    @classmethod
    def from_sample(
        cls, sample: Sample, margins: DecisionMargins, indices: IndexArray, width: float, size: int
    ) -> Self:
        """Draw about `size` of the `indices` of `sample`, mostly heavy or close ones."""
        multiplicities, ratios = sample.multiplicities[indices], margins.margins
        columns = sample.columns.take(indices, axis=1) * multiplicities
        if len(indices) > size:
            masses = columns.sum(axis=0)
            weights = masses / (masses.sum() or 1.0) + multiplicities / multiplicities.sum()
            weights *= np.maximum(width / (ratios[indices] - 1), _MIN_CLOSENESS)
            drawn, factors = sample_systematically(weights, size)
            columns, indices = columns.take(drawn, axis=1) * factors, indices[drawn]
        is_at_edge = ratios[indices] < 1 + _EDGE_WIDTHS * min(width, 1)
        cost_factors = np.where(is_at_edge, ratios[indices] / (1 + width), 1.0)
        return cls(columns, margins.best[indices], cost_factors)

    def keeps_decisions(self, loss: FloatArray, margin: float) -> bool:
        """Return whether the decisions are still the best under `loss`, by a relative `margin`."""
        costs = compute_costs(self.columns, loss)
        entries = self.decisions, np.arange(len(self.decisions))
        kept = costs[entries] = costs[entries] * self.cost_factors * (1 + margin)
        minima = costs.min(axis=0)
        return bool((kept - minima).sum() <= TARGET_GAP * minima.sum())


@dataclass(frozen=True, eq=False)
class Level:
    """The whole table, or the result of a `reduction` of the level above."""

    table: Table
    sample: Sample  # of the table without its sums
    temperature: float  # to within which the duals are about right
    reduction: Reduction | None = None
    outside: _OutsideSample | None = None

    def reduce_table(
        self, program: Program, duals: FloatArray, context: SolveContext
    ) -> "Level | None":
        """Build the next level around `duals`, or return None if it would be no smaller."""
        count, sample, loss = self.table.shape[1], self.sample, program.compute_loss(duals)
        margins = DecisionMargins.from_table(sample.columns, loss)
        width, merge = plan_reduction(count, sample, margins, loss, self.temperature)
        if width == np.inf:
            return None
        context.count_pass(count)
        reduction = Reduction.from_table(self.table, loss, width, merge)
        if reduction.table.shape[1] >= count:
            return None
        working_set = reduction.working_set
        sample_size = _MIN_INSIDE_SAMPLE_SIZE + _INSIDE_SAMPLES_PER_ROW * program.row_count
        sample_size += int(working_set.shape[1] ** (2 / 3))
        outside_size = _OUTSIDE_SAMPLES_PER_ROW * program.row_count
        return Level(
            reduction.table,
            Sample.from_table(working_set, sample_size, float(working_set.sum())),
            min(width / _COOLING, self.temperature),
            reduction,
            _OutsideSample.from_sample(
                sample, margins, np.flatnonzero(~mark_members(margins, width)), width, outside_size
            ),
        )


def improve_duals(
    program: Program, levels: list[Level], duals: FloatArray, context: SolveContext
) -> tuple[FloatArray, bool]:
    """Maximise the smoothed dual on the levels' samples, and also return whether it converged.

    The Bayes rule's confusion matrix at `duals` is known exactly, and is a control variate.
    """
    last, loss = levels[-1], subtract_row_minima(program.compute_loss(duals))
    inside = last.sample.columns * last.sample.multiplicities
    surrogate = np.hstack([*(level.outside.columns for level in levels if level.outside), inside])
    exact, sampled = (compute_bayes_confusion(table, loss) for table in (last.table, surrogate))
    corrected = program.add_fixed_confusion(exact - sampled)
    return maximise_smoothed_dual(corrected, surrogate, duals, last.temperature, context)


def count_valid_levels(levels: list[Level], loss: FloatArray) -> int:
    """Count the leading levels whose sampled outside keeps its decisions clearly under `loss`."""
    loss, margin = subtract_row_minima(loss), _SAFETY_TEMPERATURES * levels[-1].temperature
    for index, level in enumerate(levels):
        if level.outside and not level.outside.keeps_decisions(loss, margin):
            return index
    return len(levels)
