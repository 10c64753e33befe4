"""Evaluate a sequence of similar strategies without reading the whole table for each."""

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide._common.validation import FloatArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.table import take_columns
from lpdecide.tasks.program import Evaluation, Program

_MIN_TABLE_ENTRIES = 500_000
_MAX_CHANGED_FRACTION = 0.08  # Gathering a column costs several times as much as reading it.
_MAX_CANCELLATION = 4.0


class Evaluator:
    """Evaluates each strategy by its difference from the last one, while that is accurate."""

    def __init__(self, program: Program, table: FloatArray, context: SolveContext) -> None:
        self._program, self._table, self._context = program, table, context
        self._last: tuple[CompactStrategy, FloatArray] | None = None  # and its confusion matrix
        self._max_magnitudes = np.zeros(program.row_count)  # since the last full evaluation

    def evaluate_strategy(self, strategy: CompactStrategy) -> Evaluation:
        """Evaluate every row at `strategy`."""
        if (confusion := self._update_confusion(strategy)) is not None:
            evaluation = self._program.evaluate(confusion)
            if (self._max_magnitudes <= _MAX_CANCELLATION * evaluation.row_magnitudes).all():
                self._last = strategy, confusion
                self._max_magnitudes = np.maximum(self._max_magnitudes, evaluation.term_magnitudes)
                return evaluation
        self._context.count_pass(self._table.shape[1])
        confusion = strategy.compute_confusion(self._table)
        evaluation = self._program.evaluate(confusion)
        if self._table.size >= max(_MIN_TABLE_ENTRIES, confusion.size / _MAX_CHANGED_FRACTION):
            self._last, self._max_magnitudes = (strategy, confusion), evaluation.term_magnitudes
        return evaluation

    def _update_confusion(self, strategy: CompactStrategy) -> FloatArray | None:
        """Return None unless few observations differ from the last strategy."""
        if self._last is None:
            return None
        (last, confusion), codes = self._last, strategy.codes
        changed = np.flatnonzero((codes != last.codes) | (codes >= strategy.decision_count))
        if len(changed) > _MAX_CHANGED_FRACTION * len(codes):
            return None
        columns = take_columns(self._table, changed)
        removed, added = (
            each.take_observations(changed).compute_confusion(columns) for each in (last, strategy)
        )
        return np.asarray(np.maximum(confusion - removed, 0) + added)
