"""Sum the members of a working set that an optimal strategy can treat alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.table import HASH_MULTIPLIER, HashArray, aggregate_block
from lpdecide.solvers.sifting.margins import DecisionMargins
from lpdecide.solvers.sifting.partition import hash_directions

_SLOT_BITS = 16


@dataclass(frozen=True, eq=False)
class MergedColumns:
    """Sums of the columns that have equal keys, or the columns themselves if `keys` is None."""

    columns: FloatArray  # (sources, sums)
    keys: HashArray | None = None  # (sums,)
    indices: IndexArray | None = None  # (original columns,): the sum that holds each one

    @classmethod
    def from_columns(cls, columns: FloatArray, loss: FloatArray, width: float) -> Self:
        """Merge columns by `compute_merge_keys`."""
        # A table of counts repeats few columns many times, and only the distinct ones need a key.
        distinct, copies = _find_distinct_columns(columns)
        columns = columns.take(distinct, axis=1)
        keys = compute_merge_keys(columns, loss, width)
        return cls._from_keys(columns * np.bincount(copies), keys, copies)

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        """Join the results of several blocks, and merge across them."""
        if len(parts) == 1:
            return parts[0]
        columns = np.hstack([part.columns for part in parts])
        keys = [part.keys for part in parts if part.keys is not None]
        if not keys:
            return cls(columns)
        merged = cls._from_keys(columns, np.concatenate(keys), np.arange(columns.shape[1]))
        assert merged.indices is not None
        pieces = np.split(merged.indices, np.cumsum([len(part) for part in keys[:-1]]))
        indices = [piece[part.indices] for piece, part in zip(pieces, parts, strict=True)]
        return cls(merged.columns, merged.keys, np.concatenate(indices))

    def has_ties(self, decision_count: int) -> bool:
        """Return whether a sum with mass may hold columns that are not proportional."""
        return self.keys is not None and bool(self.columns[:, self.keys < decision_count**2].any())

    @classmethod
    def _from_keys(cls, columns: FloatArray, keys: HashArray, indices: IndexArray) -> Self:
        ordered = np.sort(keys)  # With many repeats, this is faster than np.unique's argsort.
        distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        groups = distinct.searchsorted(keys).astype(np.min_scalar_type(len(distinct)))
        return cls(aggregate_block(len(distinct), columns, groups), distinct, groups.take(indices))


def compute_merge_keys(columns: FloatArray, loss: FloatArray, width: float) -> HashArray:
    """Key a tie by its decisions if no other is within `width`, and other columns by direction."""
    if not columns.shape[1]:
        return np.empty(0, np.uint64)
    margins = DecisionMargins.from_table(columns, loss)
    keys: HashArray = margins.best.astype(np.uint64) * loss.shape[1] + margins.last_tied
    others = np.flatnonzero(~(margins.is_tied & (margins.margins > 1 + width)))
    keys[others] = hash_directions(columns.take(others, axis=1))
    return keys


def _find_distinct_columns(columns: FloatArray) -> tuple[IndexArray, IndexArray]:
    """Return representative columns, and the index among them of an exact copy of each column.

    The hash table has one column in each slot. Other columns of that slot represent themselves.
    """
    indices = np.arange(columns.shape[1])
    projections = np.dot(np.log(np.arange(2, len(columns) + 2) + np.pi), columns)
    slots = (projections.view(np.uint64) * HASH_MULTIPLIER >> (64 - _SLOT_BITS)).view(np.int64)
    owners = np.empty(1 << _SLOT_BITS, np.intp)
    owners[slots] = indices
    originals = owners.take(slots)
    collisions = np.flatnonzero((columns.take(originals, axis=1) != columns).any(axis=0))
    originals[collisions] = collisions
    distinct = np.flatnonzero(originals == indices)
    indices[distinct] = np.arange(len(distinct))
    return distinct, indices.take(originals)
