"""A minimal sparse matrix.

Importing scipy.sparse takes as long as a hundred small solves, and each of its constructors as
long as several numpy calls, so the solvers use this class instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from lpdecide._common.validation import BoolArray, FloatArray, IndexArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A dense product is faster than gathering rows if at least this fraction of entries is nonzero.
_MIN_DENSITY_FOR_BLAS = 0.05


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """The nonzero entries of a matrix in coordinate form, sorted by row."""

    rows: IndexArray
    columns: IndexArray
    values: FloatArray
    shape: tuple[int, int]

    __array_ufunc__ = None  # so that `vector @ matrix` calls __rmatmul__

    @classmethod
    def from_dense(cls, array: FloatArray, mask: BoolArray | None = None) -> Self:
        """Take the nonzero entries of `array`, or those at which `mask` holds."""
        mask = array != 0 if mask is None else mask
        rows, columns = mask.nonzero()
        return cls(rows, columns, array[mask], (array.shape[0], array.shape[1]))

    @classmethod
    def from_entries(
        cls, rows: IndexArray, columns: IndexArray, values: FloatArray, shape: tuple[int, int]
    ) -> Self:
        """Take entries in any order, and drop those that are zero."""
        # numpy sorts integers of up to 16 bits by radix.
        order = rows.astype(np.min_scalar_type(shape[0])).argsort(kind="stable")
        order = order[values[order] != 0]
        return cls(rows[order], columns[order], values[order], shape)

    @classmethod
    def from_indices(cls, columns: IndexArray, column_count: int, value: float = 1.0) -> Self:
        """Build the matrix whose row i holds `value` in column `columns[i]`."""
        count = len(columns)
        return cls(np.arange(count), columns, np.full(count, value), (count, column_count))

    @classmethod
    def zeros(cls, row_count: int, column_count: int) -> Self:
        """Build a matrix without entries."""
        empty = np.empty(0, np.intp)
        return cls(empty, empty, np.empty(0), (row_count, column_count))

    @classmethod
    def stack(cls, blocks: Sequence["SparseMatrix"]) -> Self:
        """Stack `blocks` vertically. Narrower ones are padded with zeros on the right."""
        rows, row_count = [], 0
        for block in blocks:
            rows.append(block.rows + row_count)
            row_count += block.shape[0]
        return cls(
            np.concatenate(rows),
            np.concatenate([block.columns for block in blocks]),
            np.concatenate([block.values for block in blocks]),
            (row_count, max(block.shape[1] for block in blocks)),
        )

    @cached_property
    def row_starts(self) -> IndexArray:
        """The index of each row's first entry, then the number of entries."""
        return self.rows.searchsorted(np.arange(self.shape[0] + 1))

    def __abs__(self) -> Self:
        return replace(self, values=np.abs(self.values))

    def __matmul__(self, other: FloatArray) -> FloatArray:
        if other.ndim == 1:
            return _sum_by_index(self.rows, self.values * other[self.columns], self.shape[0])
        if len(self.rows) == self.shape[0] and (self.rows[1:] > self.rows[:-1]).all():
            return self.values[:, None] * other.take(self.columns, axis=0)
        if len(self.values) >= _MIN_DENSITY_FOR_BLAS * self.shape[0] * self.shape[1]:
            return self.to_dense() @ other
        product, starts = np.zeros((self.shape[0], other.shape[1])), self.row_starts
        if (nonempty := np.flatnonzero(starts[1:] > starts[:-1])).size:
            terms = self.values[:, None] * other[self.columns]
            product[nonempty] = np.add.reduceat(terms, starts[nonempty])
        return product

    def __rmatmul__(self, vector: FloatArray) -> FloatArray:
        return _sum_by_index(self.columns, self.values * vector[self.rows], self.shape[1])

    def transpose(self) -> Self:
        """Swap rows and columns."""
        return self.from_entries(self.columns, self.rows, self.values, self.shape[::-1])

    def select_rows(self, indices: IndexArray) -> Self:
        """Take the rows `indices`, in that order."""
        starts = self.row_starts[indices]
        counts = self.row_starts[indices + 1] - starts
        rows = np.arange(len(indices)).repeat(counts)
        entries = np.arange(len(rows)) + (starts - counts.cumsum() + counts)[rows]
        shape = (len(indices), self.shape[1])
        return type(self)(rows, self.columns[entries], self.values[entries], shape)

    def select_entries(self, mask: BoolArray) -> Self:
        """Keep the entries at which `mask` holds."""
        return type(self)(self.rows[mask], self.columns[mask], self.values[mask], self.shape)

    def scale_rows(self, factors: FloatArray) -> Self:
        """Multiply each row by its factor."""
        return type(self)(self.rows, self.columns, self.values * factors[self.rows], self.shape)

    def scale_columns(self, factors: FloatArray) -> Self:
        """Multiply each column by its factor."""
        return type(self)(self.rows, self.columns, self.values * factors[self.columns], self.shape)

    def compute_row_maxima(self, values: FloatArray) -> FloatArray:
        """Reduce `values`, one for each entry, to the larger of 0 and each row's maximum."""
        return _maximum_by_index(self.rows, values, self.shape[0])

    def compute_column_maxima(self, values: FloatArray) -> FloatArray:
        """Reduce `values`, one for each entry, to the larger of 0 and each column's maximum."""
        return _maximum_by_index(self.columns, values, self.shape[1])

    def to_dense(self) -> FloatArray:
        """Convert to an ndarray."""
        array = np.zeros(self.shape)
        array[self.rows, self.columns] = self.values
        return array

    def to_scipy(self) -> "csr_array[np.float64]":
        """Convert to a scipy.sparse array."""
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.row_starts), shape=self.shape)


def _sum_by_index(indices: IndexArray, values: FloatArray, count: int) -> FloatArray:
    # bincount returns integers for empty input.
    return np.bincount(indices, values, count).astype(np.float64, copy=False)


def _maximum_by_index(indices: IndexArray, values: FloatArray, count: int) -> FloatArray:
    maxima = np.zeros(count)
    np.maximum.at(maxima, indices, values)
    return maxima
