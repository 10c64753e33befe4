"""Choose from a sample how far a working set reaches from the decision boundaries."""

import numpy as np

from lpdecide._common.validation import BoolArray, FloatArray
from lpdecide.solvers.sifting.margins import DecisionMargins
from lpdecide.solvers.sifting.merging import compute_merge_keys
from lpdecide.solvers.sifting.sampling import Sample

_WORKING_SET_FACTOR = 7.0
_MIN_REDUCTION = 6
_TEMPERATURES_TO_EDGE = 1.5  # a working set reaches at least this far beyond the error of its duals
_MIN_TEMPERATURES_TO_EDGE = 0.3  # when it must be narrowed to fit its capacity
_MAX_WORKING_FRACTION = 0.7
_MAX_SINGLETON_FACTOR = 1.5
_MAX_WORKING_FACTOR = 4
_MAX_MERGED_FRACTION = 0.7
_WIDENING = 4


def plan_reduction(
    count: int, sample: Sample, margins: DecisionMargins, loss: FloatArray, temperature: float
) -> tuple[float, bool]:
    """Choose the width for `count` observations, and whether to merge equivalent members.

    `margins` are those of `sample` under `loss`. The width is infinite if no working set helps.
    """
    size = min(_WORKING_SET_FACTOR * count ** (2 / 3), count / _MIN_REDUCTION)
    width = max(_estimate_width(sample, margins, size), _TEMPERATURES_TO_EDGE * temperature)
    member_count = float(sample.multiplicities @ mark_members(margins, width))
    if width == np.inf or member_count <= _MAX_SINGLETON_FACTOR * size:
        return width, False
    # The margins of counts have gaps, across which a working set widens at little cost.
    is_member = mark_members(margins, _WIDENING * width)
    if _estimate_merged_count(sample, is_member, loss, _WIDENING * width) <= size:
        return _WIDENING * width, True
    column_count = _estimate_merged_count(sample, mark_members(margins, width), loss, width)
    capacity = min(_MAX_WORKING_FRACTION * count, _MAX_WORKING_FACTOR * size)
    if column_count > capacity:
        # The duals may then leave the level, which is drawn again around the better ones.
        width = _estimate_width(sample, margins, capacity)
        if width < _MIN_TEMPERATURES_TO_EDGE * temperature:
            return np.inf, False
    return width, column_count < _MAX_MERGED_FRACTION * member_count


def mark_members(margins: DecisionMargins, width: float) -> BoolArray:
    """Mark the observations that belong in a working set of `width`."""
    return (margins.margins <= 1 + width) | margins.is_tied


def _estimate_width(sample: Sample, margins: DecisionMargins, size: float) -> float:
    """Estimate the relative margin below which `size` observations lie, or the last finite one."""
    order = margins.margins.argsort()
    ordered = margins.margins[order]
    if not (finite_count := ordered.searchsorted(np.inf)):
        return np.inf
    rank = sample.multiplicities[order].cumsum().searchsorted(size)
    return float(ordered[min(rank, finite_count - 1)] - 1)


def _estimate_merged_count(
    sample: Sample, is_member: BoolArray, loss: FloatArray, width: float
) -> float:
    """Estimate how many columns are left once the equivalent members are merged."""
    keys = compute_merge_keys(sample.columns.compress(is_member, axis=1), loss, width)
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    return float(np.where(counts > 1, 1.0, sample.multiplicities[is_member][firsts]).sum())
