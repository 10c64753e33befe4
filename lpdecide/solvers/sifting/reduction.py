"""One pass that keeps the observations near a decision boundary, and sums the rest by decision."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.models.blocks import ArrayTable, reduce_blocks
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.table import (
    Table,
    iterate_chunks,
    prepare_costs,
    subtract_row_minima,
    sum_weighted_columns,
    take_columns,
)
from lpdecide.solvers.sifting.merging import MergedColumns


@dataclass(frozen=True, eq=False)
class Reduction:
    """A table's working set: the observations whose best decision wins by less than `width`."""

    table: FloatArray  # (sources, columns): a sum for each decision, then the working set
    codes: IndexArray  # (observations,): the best decision, unless it is a member
    members: IndexArray  # (members,): the observations in the working set
    member_columns: IndexArray | None  # (members,): each one's column, unless none is shared
    loss: FloatArray  # (sources, decisions), with a minimum of 0 in each row
    width: float  # relative to the cost of the best decision
    has_merged_ties: bool

    @classmethod
    def from_table(cls, table: Table, loss: FloatArray, width: float, merge: bool) -> Self:
        """Rank, aggregate and gather in one pass. With `merge`, equivalent members are summed."""
        loss, count = subtract_row_minima(loss), loss.shape[1]
        reduce_block = partial(_reduce_block, loss, width, merge)
        sums, codes, members, parts = reduce_blocks(
            reduce_block, table, range(table.shape[1]), height=max(loss.shape), width=8 * count
        )
        merged = MergedColumns.concatenate(parts)
        return cls(
            np.hstack([sums, merged.columns]),
            np.concatenate(codes),
            np.concatenate(members),
            merged.indices,
            loss,
            width,
            merged.has_ties(count),
        )

    @property
    def working_set(self) -> FloatArray:
        """The columns of the working set."""
        return self.table[:, self.loss.shape[1] :]

    def is_exact(self, loss: FloatArray) -> bool:
        """Return whether the observations of each column surely share a best decision under `loss`.

        This is safe screening: if no entry of the loss has grown by `width` relative to another,
        then no cost has, and the reduced table has the Bayes risk of the whole one.
        """
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            ratios = subtract_row_minima(loss) / self.loss
        ratios = ratios[~np.isnan(ratios)]  # An entry that is 0 or infinite in both is unchanged.
        if self.has_merged_ties or not len(ratios):
            return False
        return bool(ratios.max() / (1 + self.width) < ratios.min())

    def keeps_best_decisions(self, strategy: CompactStrategy) -> bool:
        """Return whether a strategy for `table` gives each nonzero sum its own decision."""
        count = self.loss.shape[1]
        return not self.table[:, :count][:, strategy.codes[:count] != np.arange(count)].any()

    def expand_strategy(self, strategy: CompactStrategy) -> CompactStrategy:
        """Carry a strategy for `table` over to the observations."""
        count, dtype = self.loss.shape[1], np.min_scalar_type(strategy.code_count)
        column_codes = strategy.codes.astype(dtype)
        is_kept = self.keeps_best_decisions(strategy)
        codes = self.codes.astype(dtype) if is_kept else column_codes[self.codes]
        member_codes = column_codes[count:]
        if self.member_columns is not None:
            member_codes = member_codes[self.member_columns]
        codes[self.members] = member_codes
        return CompactStrategy(codes, strategy.mixtures)

    def find_members(self, is_selected: BoolArray) -> IndexArray:
        """Find the observations in the selected columns of the working set."""
        if not is_selected.any():
            return np.empty(0, np.intp)
        mask = is_selected if self.member_columns is None else is_selected[self.member_columns]
        return self.members[mask].astype(np.intp)


def _reduce_block(
    loss: FloatArray, width: float, merge: bool, block: ArrayTable, observations: range
) -> tuple[FloatArray, list[IndexArray], list[IndexArray], list[MergedColumns]]:
    count, compute_costs = loss.shape[1], prepare_costs(loss)
    codes = np.empty(block.shape[1], np.min_scalar_type(count))
    decisions = np.arange(count, dtype=codes.dtype)[:, None]
    sums, is_member = np.zeros(loss.shape), np.empty(len(codes), np.bool_)
    for span, chunk in iterate_chunks(block, count):
        costs = compute_costs(chunk)
        ceilings = costs.min(axis=0)
        ceilings *= 1 + width
        is_close = (costs <= ceilings).view(np.uint8)
        np.not_equal(is_close.sum(axis=0, dtype=codes.dtype), 1, out=is_member[span])
        is_close &= (~is_member[span]).view(np.uint8)
        (is_close * decisions).max(axis=0, out=codes[span])
        costs[:] = is_close  # This buffer is already in the cache.
        sums += sum_weighted_columns(chunk, costs)
    members = np.flatnonzero(is_member)
    columns = take_columns(block, members)
    merged = MergedColumns.from_columns(columns, loss, width) if merge else MergedColumns(columns)
    members += observations.start
    return sums, [codes], [members.astype(np.min_scalar_type(observations.stop))], [merged]
