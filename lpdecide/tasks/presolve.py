"""Rewrite a user's LP so that its small quantities are stated directly, not as differences.

Each class's row of the confusion matrix sums to 1, so adding a constant to a class's coefficients
only moves a row's offset. `C[0, 0] >= 1 - 1e-9` thereby becomes a limit of 1e-9 on an error, and
`sum(C[0]) == 1` vanishes.
"""

from dataclasses import replace
from math import fsum

import numpy as np

from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.tolerances import MACHINE_EPSILON
from lpdecide._common.validation import FloatArray
from lpdecide.tasks.auxiliary import find_epigraph_levels
from lpdecide.tasks.operator import SparseOperator, stack_operators
from lpdecide.tasks.program import Program
from lpdecide.tasks.substitution import StandardForm, substitute_variables

# A row is shifted only if that cancels most of its offset.
_MAX_REMAINING_OFFSET = 0.1


def presolve(form: StandardForm, class_count: int, decision_count: int) -> Program:
    """Build the program of `form`, whose first columns are the flattened confusion matrix."""
    entry_count = class_count * decision_count
    is_cost = (form.matrix.rows == 0) & (form.matrix.columns < entry_count)
    costs = np.abs(form.matrix.values[is_cost])
    form = substitute_variables(form, entry_count)
    equalities = np.flatnonzero(form.is_equality)
    negated = form.matrix.select_rows(equalities).scale_rows(np.full(len(equalities), -1.0))
    matrix = SparseMatrix.stack([form.matrix, negated])
    offsets = np.append(form.offsets, 0.0 - form.offsets[equalities])
    own = matrix.select_entries(matrix.columns < entry_count)
    own = SparseMatrix(own.rows, own.columns, own.values, (len(offsets), entry_count))
    own, offsets, maxima = _shift_rows(own, offsets, decision_count)
    auxiliary = matrix.select_entries(matrix.columns >= entry_count)
    can_bind = maxima > 0
    can_bind[0] = can_bind[auxiliary.rows] = True
    rows = np.flatnonzero(can_bind)
    variables, columns = np.unique(auxiliary.columns, return_inverse=True)
    auxiliary = SparseMatrix(
        rows.searchsorted(auxiliary.rows), columns, auxiliary.values, (len(rows), len(variables))
    )
    is_constraint = rows > 0
    for level in find_epigraph_levels(auxiliary):
        is_constraint[level.rows] = False
    # The objective's constant says nothing of the scale at which strategies differ.
    magnitudes = np.append(0.0, np.abs(offsets[rows[1:]]))
    own = own.select_rows(rows)
    operator = stack_operators([SparseOperator(own, decision_count)])
    program = Program(operator, auxiliary, offsets[rows], is_constraint, magnitudes)
    # At any feasible duals, a row's coefficients count in the objective by its dual.
    duals = program.auxiliary.project_duals(np.where(is_constraint, 0.0, 1.0))
    costs = np.append(costs, np.abs(own.values * (1.0 if duals is None else duals[own.rows])))
    return replace(
        program,
        smallest_cost=float(costs[costs > 0].min(initial=np.inf)),
    )


def _shift_rows(
    matrix: SparseMatrix, offsets: FloatArray, decision_count: int
) -> tuple[SparseMatrix, FloatArray, FloatArray]:
    """Shift each row to its smallest offset. Also return the maximum that each row can reach."""
    row_count, entry_count = matrix.shape
    class_count = entry_count // decision_count
    classes, decisions = np.divmod(matrix.columns, decision_count)
    keys, terms = np.unique(matrix.rows * class_count + classes, return_inverse=True)
    term_rows, term_classes = np.divmod(keys, class_count)  # a term is a row's part on one class
    is_full = np.bincount(terms, minlength=len(keys)) == decision_count
    minima, maxima = np.where(is_full, np.inf, 0.0), np.where(is_full, -np.inf, 0.0)
    np.minimum.at(minima, terms, matrix.values)
    np.maximum.at(maxima, terms, matrix.values)
    constants = np.where(minima == maxima, minima, 0.0)
    diagonal = np.bincount(terms, matrix.values * (classes == decisions), len(keys))
    diagonal = np.where(term_classes < decision_count, diagonal, constants)
    candidates = np.array([diagonal, constants, minima, maxima])
    remaining = np.abs([offsets + np.bincount(term_rows, shift, row_count) for shift in candidates])
    remaining[1] *= _MAX_REMAINING_OFFSET
    shifts = candidates[remaining.argmin(axis=0)[term_rows], np.arange(len(keys))]
    shifted, offsets = np.flatnonzero(shifts), offsets.copy()
    rows, starts = np.unique(term_rows[shifted], return_index=True)
    for row, parts in zip(rows, np.split(shifts[shifted], starts)[1:], strict=True):
        offset = fsum([offsets[row], *parts])
        # Weights that should sum to the bound may miss it by rounding, which is no infeasibility.
        offsets[row] = 0 if 0 < offset <= 2 * MACHINE_EPSILON * np.abs(parts).sum() else offset
    is_moved = shifts[terms] != 0
    block = np.zeros((len(shifted), decision_count)) - shifts[shifted, None]
    block[shifted.searchsorted(terms[is_moved]), decisions[is_moved]] += matrix.values[is_moved]
    block_columns = term_classes[shifted, None] * decision_count + np.arange(decision_count)
    matrix = SparseMatrix.from_entries(
        np.append(matrix.rows[~is_moved], term_rows[shifted].repeat(decision_count)),
        np.append(matrix.columns[~is_moved], block_columns),
        np.append(matrix.values[~is_moved], block),
        matrix.shape,
    )
    return matrix, offsets, offsets + np.bincount(term_rows, maxima - shifts, row_count)
