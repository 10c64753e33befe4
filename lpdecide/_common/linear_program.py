"""A plain sparse linear program, whole or built block by block."""

from dataclasses import dataclass

import numpy as np

from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.validation import FloatArray


@dataclass(frozen=True, eq=False)
class LinearProgram:
    """Minimise `costs @ x` subject to `matrix @ x <= bounds` and `lower <= x <= upper`."""

    costs: FloatArray
    matrix: SparseMatrix  # (rows, columns)
    bounds: FloatArray
    lower: FloatArray
    upper: FloatArray


@dataclass(frozen=True, eq=False)
class LPSolution:
    """What a solver claims to be optimal: a point, and a dual of at least 0 for each row."""

    x: FloatArray
    duals: FloatArray
    is_partial: bool = False  # whether the solver stopped early, and would continue if run again


@dataclass(frozen=True, eq=False)
class RowBlock:
    """New rows over the existing columns."""

    entries: SparseMatrix  # (new rows, columns)
    bounds: FloatArray


@dataclass(frozen=True, eq=False)
class ColumnBlock:
    """New columns over the existing rows."""

    entries: SparseMatrix  # (new columns, rows)
    costs: FloatArray
    lower: FloatArray
    upper: FloatArray


class GrowingLP:
    """A linear program to which rows and columns are only ever added."""

    def __init__(self) -> None:
        self.blocks: list[RowBlock | ColumnBlock] = []
        self.row_count = self.column_count = self.entry_count = 0
        self.is_convexity = np.empty(0, np.bool_)  # (rows,)

    def add_rows(
        self, entries: SparseMatrix, bounds: FloatArray, is_convexity: bool = False
    ) -> None:
        """Add the rows `entries @ x <= bounds`.

        Convexity rows have positive entries, and a column is in at most one of them.
        """
        self.is_convexity = np.append(self.is_convexity, np.full(len(bounds), is_convexity))
        self.blocks.append(RowBlock(entries, bounds))
        self.row_count += len(bounds)
        self.entry_count += len(entries.values)

    def add_columns(
        self, entries: SparseMatrix, costs: FloatArray, lower: FloatArray, upper: FloatArray
    ) -> None:
        """Add a column for each row of `entries`."""
        self.blocks.append(ColumnBlock(entries, costs, lower, upper))
        self.column_count += len(costs)
        self.entry_count += len(entries.values)

    def to_linear_program(self) -> LinearProgram:
        """Assemble the blocks."""
        triplets, row_count, column_count = [], 0, 0
        for block in self.blocks:
            entries = block.entries
            if isinstance(block, RowBlock):
                triplets.append((entries.rows + row_count, entries.columns, entries.values))
                row_count += len(block.bounds)
            else:
                triplets.append((entries.columns, entries.rows + column_count, entries.values))
                column_count += len(block.costs)
        rows, columns, values = map(np.concatenate, zip(*triplets, strict=True))
        column_blocks = [block for block in self.blocks if isinstance(block, ColumnBlock)]
        return LinearProgram(
            costs=np.concatenate([block.costs for block in column_blocks]),
            matrix=SparseMatrix.from_entries(rows, columns, values, (row_count, column_count)),
            bounds=np.concatenate([b.bounds for b in self.blocks if isinstance(b, RowBlock)]),
            lower=np.concatenate([block.lower for block in column_blocks]),
            upper=np.concatenate([block.upper for block in column_blocks]),
        )
