"""A strategy stored as one small integer for each observation."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import numpy as np

from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.models.blocks import ArrayTable, add_results, reduce_blocks
from lpdecide.models.table import (
    MAX_GROUPS_FOR_BLAS,
    Table,
    aggregate_block,
    iterate_chunks,
    prepare_costs,
    sum_weighted_columns,
)


@dataclass(frozen=True, eq=False)
class CompactStrategy:
    """A code for each observation: a decision, or `decision_count + m` for `mixtures[m]`."""

    codes: IndexArray  # (observations,)
    mixtures: FloatArray  # (mixtures, decisions): distributions over at least two decisions

    @classmethod
    def from_decisions(cls, decisions: IndexArray, decision_count: int) -> Self:
        """Build the deterministic strategy that takes `decisions`."""
        return cls(decisions, np.empty((0, decision_count)))

    @classmethod
    def from_alpha(cls, alpha: FloatArray) -> Self:
        """Compress a strategy table (observations, decisions)."""
        count = alpha.shape[1]
        # One nonzero entry gives count + decision, and any two give at least 2 * count.
        weights = np.arange(count, 2.0 * count)
        codes = np.empty(len(alpha), np.intp)
        for span, chunk in iterate_chunks(alpha.T):
            codes[span] = (chunk.T != 0).astype(np.float64) @ weights - count
        randomised = np.flatnonzero(codes >= count)
        codes[randomised] = count + np.arange(len(randomised))
        return cls(codes, alpha[randomised])

    @property
    def decision_count(self) -> int:
        """The number of decisions."""
        return int(self.mixtures.shape[1])

    @property
    def code_count(self) -> int:
        """The number of decisions and mixtures."""
        return self.decision_count + len(self.mixtures)

    @property
    def randomised(self) -> IndexArray:
        """The observations whose code is a mixture."""
        return np.flatnonzero(self.codes >= self.decision_count)

    def get_modes(self) -> IndexArray:
        """Return each observation's most probable decision."""
        modes = np.append(np.arange(self.decision_count), self.mixtures.argmax(axis=1))
        return modes.take(self.codes)

    def to_alpha(self) -> FloatArray:
        """Build the strategy table (observations, decisions)."""
        if self.decision_count > len(self.codes):
            return self.to_sparse().to_dense()
        distributions = self._get_distributions()
        alpha = np.empty((len(self.codes), self.decision_count))
        # take widens its indices first, and buffers its output unless it clips them.
        for span, _ in iterate_chunks(alpha.T):
            distributions.take(self.codes[span], axis=0, out=alpha[span], mode="clip")
        return alpha

    def to_sparse(self) -> SparseMatrix:
        """Build the strategy table as a sparse matrix."""
        decisions = SparseMatrix.from_indices(np.arange(self.decision_count), self.decision_count)
        by_code = SparseMatrix.stack([decisions, SparseMatrix.from_dense(self.mixtures)])
        return by_code.select_rows(self.codes.astype(np.intp))

    def compute_confusion(self, table: Table) -> FloatArray:
        """Compute the confusion matrix (sources, decisions)."""
        height = max(len(table), min(self.decision_count, MAX_GROUPS_FOR_BLAS))
        compute = partial(_compute_block_confusion, self.mixtures)
        return reduce_blocks(compute, table, self.codes, height=height, width=self.decision_count)

    def compare_with_bayes(
        self, table: Table, loss: FloatArray
    ) -> tuple[FloatArray, float, list[BoolArray]]:
        """Compute, in one pass, the confusion matrix, the Bayes risk and the empty observations.

        An observation is empty if no source produces it. Their mask is returned in pieces.
        """
        compute_costs, mixtures, count = prepare_costs(loss), self.mixtures, self.decision_count

        def read_chunk(chunk: FloatArray) -> tuple[float, list[BoolArray]]:
            with np.errstate(over="ignore", invalid="ignore"):
                minima = compute_costs(chunk).min(axis=0)
                risk = float(minima.sum())
            if (minima == 0).any():
                return risk, [np.asarray((chunk == 0).all(axis=0))]
            return risk, [np.broadcast_to(False, len(minima))]

        def read_block(
            block: ArrayTable, codes: IndexArray
        ) -> tuple[FloatArray, float, list[BoolArray]]:
            parts = (read_chunk(chunk) for _, chunk in iterate_chunks(block, count))
            return _compute_block_confusion(mixtures, block, codes), *reduce(add_results, parts)

        return reduce_blocks(read_block, table, self.codes, height=max(loss.shape), width=count)

    def take_observations(self, indices: IndexArray) -> Self:
        """Build the strategy whose observation i acts like observation `indices[i]` of this one."""
        codes = self.codes.astype(np.min_scalar_type(self.code_count), copy=False)
        return type(self)(codes.take(indices), self.mixtures)

    def select_decisions(self, decisions: IndexArray) -> Self:
        """Renumber the strategy over the sorted `decisions`, which include all that it takes."""
        is_used = np.bincount(self.codes, minlength=self.code_count)[self.decision_count :] > 0
        old_codes = np.append(decisions, self.decision_count + np.flatnonzero(is_used))
        return type(self)(old_codes.searchsorted(self.codes), self.mixtures[is_used][:, decisions])

    def replace_observations(self, indices: IndexArray, other: "CompactStrategy") -> Self:
        """Build the strategy in which the observations `indices` follow `other`, in order."""
        codes = self.codes.astype(np.min_scalar_type(self.code_count + len(other.mixtures)))
        new_codes = other.codes.astype(np.intp)
        codes[indices] = new_codes + len(self.mixtures) * (new_codes >= self.decision_count)
        return type(self)(codes, np.concatenate([self.mixtures, other.mixtures]))

    def _get_distributions(self) -> FloatArray:
        return np.concatenate([np.eye(self.decision_count), self.mixtures])


def _compute_block_confusion(
    mixtures: FloatArray, block: ArrayTable, codes: IndexArray
) -> FloatArray:
    decision_count = mixtures.shape[1]
    if not len(mixtures) or codes.max(initial=0) < decision_count:
        return aggregate_block(decision_count, block, codes)
    if decision_count <= MAX_GROUPS_FOR_BLAS:
        decisions = np.arange(decision_count, dtype=np.uint8)[:, None]
        confusion = np.zeros((len(block), decision_count))
        for span, chunk in iterate_chunks(block, decision_count):
            part = codes[span]
            alpha = (part == decisions).view(np.uint8).astype(np.float64)
            randomised = np.flatnonzero(part >= decision_count)
            alpha[:, randomised] = mixtures[part[randomised] - decision_count].T
            confusion += sum_weighted_columns(chunk, alpha)
        return confusion
    masses = aggregate_block(decision_count + len(mixtures), block, codes)
    confusion = masses[:, decision_count:] @ mixtures
    confusion += masses[:, :decision_count]
    return confusion
