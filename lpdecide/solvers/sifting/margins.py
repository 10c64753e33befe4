"""Each observation's best decisions under a loss, and how close the next one comes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lpdecide._common.tolerances import MACHINE_EPSILON
from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.table import (
    Table,
    map_costs,
    prepare_costs,
    subtract_row_minima,
    sum_chunks,
    sum_weighted_columns,
)

TIE_DISTANCE = 1 << 10
"""Costs this many floats apart, about 2e-13 in relative terms, differ by rounding alone."""

_QUANTILE_SAMPLE_SIZE = 8192


@dataclass(frozen=True, eq=False)
class DecisionMargins:
    """Arrays are (observations,)."""

    best: IndexArray  # the first decision of minimum cost
    last_tied: IndexArray  # the last of them
    second_best: IndexArray  # the best decision that does not tie with them
    margins: FloatArray  # its cost over the minimum: above 1, and infinite if there is none
    decision_count: int

    @classmethod
    def from_table(cls, table: Table, loss: FloatArray) -> Self:
        """Rank the decisions of every observation, in one pass."""
        parts = map_costs(rank_decisions, table, subtract_row_minima(loss))
        best, last_tied, second_best, margins = map(np.concatenate, zip(*parts, strict=True))
        return cls(best, last_tied, second_best, margins, loss.shape[1])

    @property
    def is_tied(self) -> BoolArray:
        """Whether each observation has several best decisions."""
        return np.asarray(self.last_tied != self.best)

    def to_strategy(self) -> CompactStrategy:
        """Return the Bayes strategy, which settles ties by the first decision."""
        return CompactStrategy.from_decisions(self.best, self.decision_count)

    def estimate_quantiles(self, ranks: FloatArray) -> FloatArray:
        """Estimate the margins below which so many observations lie."""
        step = max(1, min(len(self.margins) // _QUANTILE_SAMPLE_SIZE, int(ranks[0]) // 32))
        sample = np.sort(self.margins[::step])
        return sample[np.minimum(ranks // step, len(sample) - 1).astype(np.intp)]


def find_bayes_strategy(table: Table, loss: FloatArray) -> CompactStrategy:
    """Compute `DecisionMargins.to_strategy` without keeping the margins."""
    parts = map_costs(lambda costs: rank_decisions(costs)[0], table, subtract_row_minima(loss))
    return CompactStrategy.from_decisions(np.concatenate(parts), loss.shape[1])


def compute_bayes_confusion(table: Table, loss: FloatArray) -> FloatArray:
    """Compute the confusion matrix of the Bayes rule that splits each tie evenly."""
    compute_costs = prepare_costs(subtract_row_minima(loss))

    def sum_chunk(chunk: FloatArray) -> FloatArray:
        costs = compute_costs(chunk)
        is_best = costs <= costs.min(axis=0) * (1 + TIE_DISTANCE * MACHINE_EPSILON)
        tie_sizes = is_best.sum(axis=0, dtype=np.min_scalar_type(len(costs)))
        return sum_weighted_columns(chunk, is_best * (1 / np.maximum(tie_sizes, 1)))

    return sum_chunks(sum_chunk, table, height=loss.shape[1])


def rank_decisions(costs: FloatArray) -> tuple[IndexArray, IndexArray, IndexArray, FloatArray]:
    """Compute the arrays of `DecisionMargins` from nonnegative `costs`, which are overwritten."""
    decision_count = len(costs)
    dtype, decisions = np.min_scalar_type(decision_count), np.arange(decision_count)[:, None]
    index_bits = (1 << max(decision_count - 1, 1).bit_length()) - 1
    value_bits = np.iinfo(np.int64).max & ~index_bits
    # Floats of one sign sort like their bits. With the decision written into the lowest bits, a
    # minimum finds it too, several times faster than argmin along this axis.
    bits = costs.view(np.int64)
    bits &= value_bits
    bits |= decisions
    minima = bits.min(axis=0)
    last_tied = best = (minima & index_bits).astype(dtype)
    minima &= value_bits
    ceilings = minima + max(TIE_DISTANCE, index_bits + 1)
    bits -= ceilings
    seconds = bits.view(np.uint64).min(axis=0).view(np.int64)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        margins = ((seconds + ceilings) & value_bits).view(np.float64) / minima.view(np.float64)
    is_tied = bits < 0
    if np.count_nonzero(is_tied) > len(minima):
        ranks = decisions.astype(dtype)
        last_tied = (is_tied * ranks).max(axis=0)
        best = decision_count - 1 - (is_tied * ranks[::-1]).max(axis=0)
        margins[seconds < 0] = np.inf
    return best, last_tied, (seconds & index_bits).astype(dtype), margins
