"""Weighted radix selection of the first likelihood-ratio threshold that satisfies a condition.

As the threshold increases, observations move from decision 0 to decision 1 in the order of their
ratios, with ties in index order. To avoid a full sort, the observations are aggregated into buckets
of ratios, and the search recurses into the bucket in which the condition first holds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.models.table import Table, aggregate_columns
from lpdecide.reference.likelihood_ratio import KeyArray, compute_ratio_keys

Condition: TypeAlias = Callable[[FloatArray], BoolArray]
"""Maps confusion matrices (2, 2, thresholds) to flags that stay true as the threshold increases."""

_MAX_SORT_SIZE = 2048
_BUCKET_BITS = 11
_RANGE_SAMPLE_SIZE = 1024


@dataclass(frozen=True, eq=False)
class Pivot:
    """The observation at a threshold, and the confusion matrices (2, 2) on either side of it."""

    index: int
    masses: tuple[float, float]
    before: FloatArray  # while it has decision 0
    after: FloatArray  # once it has decision 1


class RadixSelector:
    """A two-class table, prepared for any number of threshold searches."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._keys = compute_ratio_keys(table)
        self._root = _RadixLevel(table, self._keys, np.zeros((2, 2)))

    def find_first(self, condition: Condition) -> Pivot:
        """Return the first observation after which `condition` holds, or else the last.

        Only observations that both classes produce are considered, since the best decision for the
        others is fixed. If there is none, the pivot is the last observation that class 1 produces.
        """
        index, confusion_pair = self._root.find_first(
            lambda confusion: (
                (condition(confusion) & (confusion[0, 1] > 0)) | (confusion[1, 0] == 0)
            )
        )
        masses = float(self.table[0, index]), float(self.table[1, index])
        return Pivot(index, masses, confusion_pair[..., 0], confusion_pair[..., 1])

    def get_lower_mask(self, pivot: Pivot) -> BoolArray:
        """Return the mask of the observations that precede `pivot` in the order of ratios."""
        keys, index = self._keys, pivot.index
        return np.concatenate([keys[:index] <= keys[index], keys[index:] < keys[index]])


class _RadixLevel:
    """An interval of the observations in ratio order: sorted if short, else split into buckets."""

    def __init__(self, table: Table, keys: KeyArray, outside_confusion: FloatArray) -> None:
        self.table, self.keys = table, keys
        self.is_sorted = len(keys) <= _MAX_SORT_SIZE
        if self.is_sorted:
            self.order = keys.argsort(kind="stable")
            step_masses = table.take(self.order, axis=1)
        else:
            self.buckets, bucket_count = _assign_buckets(keys)
            step_masses = aggregate_columns(table, self.buckets, bucket_count)
        # Each entry is summed from the end at which it is small, and nothing is subtracted.
        self.confusions = np.empty((2, 2, step_masses.shape[1] + 1))
        upper_masses, lower_masses = self.confusions[:, 0, ::-1], self.confusions[:, 1]
        upper_masses[:, 0], upper_masses[:, 1:] = outside_confusion[:, 0], step_masses[:, ::-1]
        lower_masses[:, 0], lower_masses[:, 1:] = outside_confusion[:, 1], step_masses
        upper_masses.cumsum(axis=1, out=upper_masses)
        lower_masses.cumsum(axis=1, out=lower_masses)

    def find_first(self, condition: Condition) -> tuple[int, FloatArray]:
        """Return the pivot's index, and the confusion matrices (2, 2, 2) before and after it."""
        is_satisfied = condition(self.confusions[..., 1:])
        is_satisfied[-1] = True  # The parent level found it satisfied, with different rounding.
        step = int(is_satisfied.argmax())
        confusion_pair = self.confusions[..., step : step + 2]
        if self.is_sorted:
            return int(self.order[step]), confusion_pair
        members = np.flatnonzero(self.buckets == step)
        outside_confusion = np.column_stack([confusion_pair[:, 0, 1], confusion_pair[:, 1, 0]])
        inner = _RadixLevel(
            self.table.take(members, axis=1), self.keys.take(members), outside_confusion
        )
        index, confusion_pair = inner.find_first(condition)
        return int(members[index]), confusion_pair


def _assign_buckets(keys: KeyArray) -> tuple[IndexArray, int]:
    """Return each key's bucket, and the bucket count. The first and last buckets are not empty."""
    min_key, max_key = int(keys.min()), int(keys.max())
    if min_key == max_key:
        shift = (len(keys) - 1).bit_length() - _BUCKET_BITS
        return np.arange(len(keys)) >> shift, ((len(keys) - 1) >> shift) + 1
    # Ratios of 0, infinity and 0/0 would spread the buckets over every exponent.
    sample = np.sort(keys[:: len(keys) // _RANGE_SAMPLE_SIZE])
    distinct = sample[np.append(True, sample[1:] != sample[:-1])]
    if len(distinct) > 3:
        min_key, max_key = int(distinct[1]) - 1, int(distinct[-3]) + 1
    shift = max((max_key - min_key).bit_length() - _BUCKET_BITS, 0)
    buckets = keys.clip(min_key, max_key)
    buckets -= min_key
    buckets >>= shift
    return buckets, ((max_key - min_key) >> shift) + 1
