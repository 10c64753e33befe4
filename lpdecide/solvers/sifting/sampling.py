"""Weighted samples of observations, drawn without a random generator."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np

from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.blocks import ArrayTable, reduce_blocks
from lpdecide.models.table import Table, iterate_chunks, load_table, take_columns

GOLDEN_RATIO = 0.6180339887498949
"""Its multiples are spread evenly modulo 1, and alias with no grid."""

_SEQUENCE_LENGTH = 1 << 17


@dataclass(frozen=True, eq=False)
class Sample:
    """Some observations of a table, and how many each one stands for."""

    columns: FloatArray  # (sources, sample)
    multiplicities: FloatArray  # (sample,)
    row_sums: FloatArray  # (sources,): those of the whole table

    @classmethod
    def from_table(cls, table: Table, size: int, total_mass: float | None = None) -> Self:
        """Draw about `size` observations in one pass, half by mass and half evenly.

        By default `total_mass` is that of a table whose rows are distributions.
        """
        count = table.shape[1]
        if count <= size:
            columns = load_table(table)
            columns = take_columns(columns, np.flatnonzero(columns.any(axis=0)))
            return cls(columns, np.ones(columns.shape[1]), columns.sum(axis=1))
        rate = size / 2 / (len(table) if total_mass is None else max(total_mass, 1e-300))
        draw = partial(_sample_block, rate, size / 2 / count)
        parts, probabilities, row_sums = reduce_blocks(draw, table, range(count), height=len(table))
        return cls(np.hstack(parts), 1 / np.concatenate(probabilities), row_sums)

    def to_table(self) -> FloatArray:
        """Build a small table that stands for the whole one, with the same row sums."""
        table = self.columns * self.multiplicities
        sums = table.sum(axis=1, keepdims=True)
        return np.asarray(table / np.where(sums > 0, sums, 1.0) * self.row_sums[:, None])


def sample_systematically(weights: FloatArray, size: int) -> tuple[IndexArray, FloatArray]:
    """Draw about `size` indices by weight, and return how many items each one stands for."""
    cumulative = weights.cumsum()
    step = cumulative[-1] / size
    hits = cumulative[:-1].searchsorted((np.arange(size) + get_uniform_sequence(size)) * step)
    indices = hits[np.append(True, hits[1:] != hits[:-1])]
    return indices, np.maximum(step / weights[indices], 1.0)


def get_uniform_sequence(count: int, start: int = 0) -> FloatArray:
    """Return `count` terms of a low-discrepancy sequence in [0, 1), which may restart."""
    sequence = _build_uniform_sequence()
    if count > len(sequence):
        return np.resize(sequence, count)
    start %= len(sequence) - count + 1
    return sequence[start : start + count]


@cache
def _build_uniform_sequence() -> FloatArray:
    multiples = np.arange(_SEQUENCE_LENGTH) * GOLDEN_RATIO
    return np.asarray(multiples - np.floor(multiples))


def _sample_block(
    rate: float, min_probability: float, block: ArrayTable, observations: range
) -> tuple[list[FloatArray], list[FloatArray], FloatArray]:
    """Take each observation with probability `min_probability + rate * mass`."""
    rates, row_sums = np.full(len(block), rate), np.zeros(len(block))
    indices, probabilities = [], []
    for span, chunk in iterate_chunks(block):
        weights = rates @ chunk
        weights += min_probability
        # Each block has its own thresholds, or similar blocks would all yield the same sample.
        thresholds = get_uniform_sequence(len(weights), observations.start + span.start)
        drawn = np.flatnonzero(weights > thresholds)
        indices.append(span.start + drawn)
        probabilities.append(weights[drawn])
        row_sums += np.einsum("sj->s", chunk)
    columns = take_columns(block, np.concatenate(indices))
    return [columns], [np.minimum(np.concatenate(probabilities), 1.0)], row_sums
