"""A restricted master rewritten as dense rows over a product of probability simplices."""

import numpy as np

from lpdecide._common.linear_program import GrowingLP, LPSolution
from lpdecide._common.validation import FloatArray, IndexArray

_ROW_SCALE = _DUAL_SCALE = 1e3  # those of a master that is scaled for HiGHS
_MAX_CAPACITY = 1e6  # in row scales, for a column without an upper bound


class SimplexProductLP:
    """The LP in which every bounded variable is a probability, and each group of them sums to 1.

    A group is the columns of one convexity row, or a single column, with a slack. The probabilities
    are the slacks of all groups, then their first columns, then their second ones, and so on.
    Larger groups come first, so each such layer covers a prefix of the groups.

    Attributes
    ----------
    groups, costs : ndarray
        The group and the cost of each probability.
    capacities : ndarray
        The value of each column, in row scales, at a probability of 1.
    keys, units : ndarray
        For each probability and then each dense row's slack: an integer that names it after the LP
        has grown, and the factor that converts it to a unit that does not change.
    """

    def __init__(self, growing: GrowingLP) -> None:
        lp, is_convexity = growing.to_linear_program(), growing.is_convexity
        self._is_free, self._is_convexity = lp.lower == -np.inf, is_convexity
        self._origin = np.where(self._is_free, 0.0, lp.lower)
        bounds = (lp.bounds - lp.matrix @ self._origin) / _ROW_SCALE
        is_member = is_convexity[lp.matrix.rows]
        members, others = lp.matrix.select_entries(is_member), lp.matrix.select_entries(~is_member)
        capacities = np.minimum((lp.upper - lp.lower) / _ROW_SCALE, _MAX_CAPACITY)
        capacities[members.columns] = bounds[members.rows] / members.values
        owners = len(bounds) + np.arange(len(capacities))
        owners[members.columns] = members.rows
        columns = np.flatnonzero(~self._is_free & (capacities > 0))
        order, groups, self._layer_widths = _arrange_in_layers(owners[columns])
        self._columns, self.group_count = columns[order], self._layer_widths[0]
        self.groups = np.append(np.arange(self.group_count), groups)
        self.capacities, self.bounds = capacities[self._columns], bounds[~is_convexity]

        dense = np.zeros((len(capacities), len(self.bounds)))
        dense[others.columns, (~is_convexity).cumsum()[others.rows] - 1] = others.values
        self._entries = dense[self._columns] * self.capacities[:, None]
        self._buffer = np.empty_like(self._entries)
        costs = lp.costs / _DUAL_SCALE
        self.costs = np.append(np.zeros(self.group_count), costs[self._columns] * self.capacities)
        self.free_matrix, self.free_costs = dense[self._is_free].T, costs[self._is_free]

        kinds = self._columns[: self.group_count], self._columns, np.flatnonzero(~is_convexity)
        self.keys = np.concatenate([len(kinds) * kind + index for index, kind in enumerate(kinds)])
        self.units = np.ones(len(self.keys))
        self.units[self.group_count : len(self.groups)] = self.capacities

    def apply(self, probabilities: FloatArray) -> FloatArray:
        """Compute the dense rows, without the free variables."""
        return probabilities[self.group_count :] @ self._entries

    def apply_adjoint(self, duals: FloatArray) -> FloatArray:
        """Compute what `duals` add to the cost of each probability."""
        return np.append(np.zeros(self.group_count), self._entries @ duals)

    def compute_scatter(self, weights: FloatArray) -> FloatArray:
        """Sum, over the groups, the weighted scatter matrix of their columns: (rows, rows).

        This is the Schur complement of the convexity rows. Welford's update, layer by layer, gives
        its square root without cancellation.
        """
        totals, weights = weights[: self.group_count].copy(), weights[self.group_count :]
        means, start = np.zeros((self.group_count, len(self.bounds))), 0
        for width in self._layer_widths:
            layer = slice(start, start := start + width)
            deviations = np.subtract(self._entries[layer], means[:width], out=self._buffer[layer])
            shares = weights[layer] / (weights[layer] + totals[:width])
            means[:width] += shares[:, None] * deviations
            deviations *= np.sqrt(shares * totals[:width])[:, None]
            totals[:width] += weights[layer]
        return self._buffer.T @ self._buffer

    def restore_solution(
        self, primal: FloatArray, dual: FloatArray, free: FloatArray
    ) -> LPSolution:
        """Convert an iterate to the original LP. The convexity rows get duals of 0."""
        x, duals = self._origin.copy(), np.zeros(len(self._is_convexity))
        x[self._is_free] = _ROW_SCALE * free
        probabilities = primal[self.group_count : len(self.groups)]
        x[self._columns] += _ROW_SCALE * self.capacities * probabilities
        duals[~self._is_convexity] = _DUAL_SCALE * dual[len(self.groups) :]
        return LPSolution(x, duals, is_partial=True)


def _arrange_in_layers(owners: IndexArray) -> tuple[IndexArray, IndexArray, list[int]]:
    """Group columns by `owners`. Return their order, their groups, and the layers' widths."""
    _, groups, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    groups = (-sizes).argsort(kind="stable").argsort()[groups]
    by_group = groups.argsort(kind="stable")
    layers = np.arange(len(groups)) - groups[by_group].searchsorted(groups[by_group])
    order = by_group[layers.argsort(kind="stable")]
    return order, groups[order], np.bincount(layers, minlength=1).tolist()
