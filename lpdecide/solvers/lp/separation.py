"""Separation: choose the rows that a restricted master lacks."""

import numpy as np

from lpdecide._common.tolerances import PRIMAL_FEASIBILITY_TOLERANCE, ROUNDING_TOLERANCE
from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.tasks.general_auxiliary import GeneralAuxiliary
from lpdecide.tasks.program import Evaluation, Program

MAX_ROWS_WITHOUT_GENERATION = 40
"""A program with so few rows starts with all of them."""

_MIN_NEW_ROWS = 20
_NEGLIGIBLE_DUALS = 0.01  # of their sum. At an interior point, no dual is 0.
_MAX_INITIAL_FRACTION = 0.5  # of the rows, beyond which omitting the others saves nothing
_MOSTLY_BINDING = 0.8
_FAST_GROWTH, _ROWS_PER_GROWTH = 3, 6  # The longer nearly all rows bind, the faster they are added.
_MIN_SCALED_DUAL = 1e-4  # relative to the largest, for a row that is expected to bind


def select_initial_rows(
    program: Program,
    evaluation: Evaluation,
    estimated_duals: FloatArray | None,
    row_scales: FloatArray,
    max_estimated_rows: int,
) -> IndexArray:
    """Select the objective, the rows that keep the LP bounded, and those most likely to bind."""
    if program.row_count <= MAX_ROWS_WITHOUT_GENERATION:
        return np.arange(program.row_count)
    violations = evaluation.rows / row_scales
    is_selected = program.has_auxiliary.copy()
    if not isinstance(program.auxiliary, GeneralAuxiliary):
        # An epigraph variable is bounded by the rows that set its value.
        matrix = program.auxiliary_matrix.select_entries(program.auxiliary_matrix.values < 0)
        tightest = np.full(matrix.shape[1], -np.inf)
        np.maximum.at(tightest, matrix.columns, violations[matrix.rows])
        matrix = matrix.select_entries(violations[matrix.rows] == tightest[matrix.columns])
        is_selected &= program.coefficient_norms == 0
        is_selected[matrix.rows[np.unique(matrix.columns, return_index=True)[1]]] = True
    if estimated_duals is not None:
        scaled = estimated_duals * row_scales
        threshold = _MIN_SCALED_DUAL * scaled[1:].max(initial=_MIN_SCALED_DUAL * scaled[0])
        is_selected[_select_spread_rows(scaled, scaled > threshold, max_estimated_rows)] = True
    is_selected[0] = True
    is_candidate = ~is_selected & (violations >= np.median(violations))
    is_selected[_select_spread_rows(violations, is_candidate, _MIN_NEW_ROWS)] = True
    return np.flatnonzero(is_selected | (is_selected.mean() > _MAX_INITIAL_FRACTION))


def select_violated_rows(
    violations: FloatArray, present: IndexArray, scaled_duals: FloatArray
) -> IndexArray:
    """Select violated rows that are not `present`, the more of them the more rows bind."""
    is_candidate = violations > ROUNDING_TOLERANCE
    is_candidate[present] = False
    tight_count = np.count_nonzero(violations[present] > -PRIMAL_FEASIBILITY_TOLERANCE)
    sums = np.sort(scaled_duals[1:]).cumsum()
    binding_count = int(np.count_nonzero(sums > _NEGLIGIBLE_DUALS * scaled_duals[1:].sum()))
    count = max(_MIN_NEW_ROWS, binding_count, int(tight_count))
    if tight_count > _MOSTLY_BINDING * len(present):
        count = max(_FAST_GROWTH, len(present) // _ROWS_PER_GROWTH) * len(present)
    return _select_spread_rows(violations, is_candidate, count)


def _select_spread_rows(violations: FloatArray, is_candidate: BoolArray, count: int) -> IndexArray:
    """Select the worst candidates, and others spread over the ranking.

    Neighbouring parameter points give nearly the same row, so local maxima come first.
    """
    if np.count_nonzero(is_candidate) <= count:
        return np.flatnonzero(is_candidate)
    padded = np.concatenate([[-np.inf], violations, [-np.inf]])
    is_peak = (violations >= padded[:-2]) & (violations > padded[2:])
    selected = np.empty(0, np.intp)
    for mask in (is_candidate & is_peak, is_candidate & ~is_peak):
        rows, remaining = np.flatnonzero(mask), count - len(selected)
        rows = rows[(-violations[rows]).argsort()]
        if len(rows) > remaining:
            steps = np.arange(remaining)
            rows = rows[steps + (len(rows) - remaining) * steps**2 // max(remaining, 1) ** 2]
        selected = np.append(selected, rows)
    return selected
