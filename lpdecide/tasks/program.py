"""A linear program over the confusion matrix: all that a solver knows of a task."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.tolerances import (
    MACHINE_EPSILON,
    MIN_SCALE,
    OPTIMALITY_TOLERANCE,
    ROUNDING_TOLERANCE,
    STRICT_FEASIBILITY_TOLERANCE,
)
from lpdecide._common.validation import BoolArray, FloatArray, IndexArray
from lpdecide.tasks.auxiliary import AuxiliaryVariables, Epigraph, WorstMean
from lpdecide.tasks.general_auxiliary import GeneralAuxiliary
from lpdecide.tasks.operator import ConstraintOperator


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A program's rows at one confusion matrix, with the best auxiliary variables for it."""

    activities: FloatArray  # (rows,): each row without its auxiliary variables
    auxiliary_values: FloatArray  # (auxiliary variables,)
    rows: FloatArray  # (rows,): the objective, then how far each other row is above 0
    term_magnitudes: FloatArray  # (rows,): the magnitude of the terms that an activity sums
    row_magnitudes: FloatArray  # (rows,): the same, with the auxiliary variables' terms
    relative_violations: FloatArray  # (rows,): 0 unless the row is a violated constraint
    residual: float = 0.0  # the largest violation, as a multiple of what `solve` may leave

    @property
    def value(self) -> float:
        """The value of the objective."""
        return float(self.rows[0])

    @cached_property
    def relative_violation(self) -> float:
        """The largest violation of a constraint, relative to the magnitude of its terms."""
        return float(self.relative_violations.max())


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise row 0 while every other row is at most 0.

    The rows are `coefficients.apply(C) + auxiliary_matrix @ y + offsets`, where C is the confusion
    matrix and y holds free auxiliary variables. A vector of duals has 1 for row 0.
    """

    coefficients: ConstraintOperator  # (rows, sources, decisions)
    auxiliary_matrix: SparseMatrix  # (rows, auxiliary variables)
    offsets: FloatArray  # (rows,)
    is_constraint: BoolArray  # (rows,): False for the objective and the epigraph constraints
    offset_magnitudes: FloatArray  # (rows,): the magnitude of the terms that each offset sums
    structure: WorstMean | None = None  # of the auxiliary variables, if the matrix hides it
    smallest_cost: float = np.inf  # in a user's objective, which may also hold huge penalties
    feasibility_tolerance: float = STRICT_FEASIBILITY_TOLERANCE  # the relative violation allowed

    @property
    def row_count(self) -> int:
        """The number of rows, with the objective."""
        return len(self.offsets)

    @property
    def decision_count(self) -> int:
        """The number of decisions."""
        return self.coefficients.shape[2]

    @cached_property
    def auxiliary(self) -> AuxiliaryVariables:
        """The method that finds the auxiliary variables' values, and feasible duals."""
        matrix = self.auxiliary_matrix
        return self.structure or Epigraph.from_matrix(matrix) or GeneralAuxiliary(matrix)

    @cached_property
    def has_auxiliary(self) -> BoolArray:
        """Whether each row has an auxiliary variable."""
        return np.asarray(np.bincount(self.auxiliary_matrix.rows, minlength=self.row_count) > 0)

    @property
    def has_constrained_auxiliary(self) -> bool:
        """Whether any constraint has an auxiliary variable."""
        return bool(self.has_auxiliary[self.is_constraint].any())

    @cached_property
    def is_zero_bound(self) -> BoolArray:
        """Whether each row bounds a sum of probabilities by 0, and so forbids decisions."""
        mask: BoolArray = self.is_constraint & (self.offset_magnitudes == 0)
        if mask.any():
            mask &= ~self.has_negative_coefficients & ~self.has_auxiliary
        return mask

    @cached_property
    def has_negative_coefficients(self) -> BoolArray:
        """Whether each row has a negative coefficient on the confusion matrix."""
        return self.coefficients.row_ranges[0] < 0

    @cached_property
    def absolute_coefficients(self) -> ConstraintOperator:
        """The operator with the absolute values of the coefficients."""
        return abs(self.coefficients) if self.has_negative_coefficients.any() else self.coefficients

    @cached_property
    def coefficient_norms(self) -> FloatArray:
        """Each row's largest absolute coefficient on the confusion matrix."""
        minima, maxima = self.coefficients.row_ranges
        return np.maximum(-minima, maxima)

    @cached_property
    def row_norms(self) -> FloatArray:
        """Each row's scale where no strategy suggests a better one. It is never 0."""
        auxiliary_norms = self._absolute_auxiliary @ np.ones(self.auxiliary_matrix.shape[1])
        norms = np.maximum(self.coefficient_norms, auxiliary_norms)
        return np.where(norms > 0, norms, 1.0)

    @cached_property
    def objective_norm(self) -> float:
        """The magnitude of the objective's coefficients, which no penalty inflates."""
        return min(float(self.coefficient_norms[~self.is_constraint].max()), self.smallest_cost)

    @cached_property
    def has_mixed_sign_objective(self) -> bool:
        """Whether the value has negative terms."""
        is_negative = self.has_negative_coefficients | (self.offsets < 0)
        is_general = isinstance(self.auxiliary, GeneralAuxiliary)
        return is_general or bool(is_negative[~self.is_constraint].any())

    def compute_activities(self, confusion: FloatArray) -> FloatArray:
        """Compute each row without its auxiliary variables."""
        return self.coefficients.apply(confusion) + self.offsets

    def compute_term_magnitudes(self, confusion: FloatArray) -> FloatArray:
        """Compute the magnitude of each row's terms, without its auxiliary variables."""
        return np.maximum(self.absolute_coefficients.apply(confusion), self.offset_magnitudes)

    def evaluate(self, confusion: FloatArray) -> Evaluation:
        """Evaluate the objective and every constraint at `confusion`."""
        variable_terms = self.coefficients.apply(confusion)
        rows = activities = variable_terms + self.offsets
        if self.absolute_coefficients is not self.coefficients:
            variable_terms = self.absolute_coefficients.apply(confusion)
        row_magnitudes = term_magnitudes = np.maximum(variable_terms, self.offset_magnitudes)
        values = self.auxiliary.compute_values(activities, term_magnitudes)
        if len(values):
            rows = activities + self.auxiliary_matrix @ values
            row_magnitudes = np.maximum(term_magnitudes, self._absolute_auxiliary @ np.abs(values))
        violations, residual = np.zeros(len(rows)), 0.0
        if (violated := (self.is_constraint & (rows > 0)).nonzero()[0]).size:
            scales = row_magnitudes
            if self.has_auxiliary[violated].any():
                scales = self._compute_violation_scales(variable_terms, row_magnitudes)
            violations[violated] = rows[violated] / scales[violated]
            # A row without a constant has no scale of its own once its terms vanish.
            floors = self.row_norms * np.where(self.offset_magnitudes, MIN_SCALE, MACHINE_EPSILON)
            allowed = self.feasibility_tolerance * row_magnitudes + floors
            residual = float((rows[violated] / allowed[violated]).max())
        return Evaluation(
            activities, values, rows, term_magnitudes, row_magnitudes, violations, residual
        )

    def compute_loss(self, duals: FloatArray) -> FloatArray:
        """Compute the loss (sources, decisions) of the Bayes task that `duals` define."""
        if self._forbidden_decisions is None:
            return self.coefficients.apply_adjoint(duals)
        loss = self.coefficients.apply_adjoint(np.where(self.is_zero_bound, 0.0, duals))
        loss[self._forbidden_decisions] = np.inf
        return loss

    def add_fixed_confusion(self, confusion: FloatArray) -> Self:
        """Build the program that is left once some observations have contributed `confusion`."""
        offsets = self.compute_activities(confusion)
        magnitudes = self.compute_term_magnitudes(confusion)
        return replace(self, offsets=offsets, offset_magnitudes=magnitudes)

    def relax_constraints(self, amounts: FloatArray) -> Self:
        """Build the program in which each constraint, unless a zero bound, allows its amount."""
        adjustable = self.is_constraint & ~self.is_zero_bound
        return replace(self, offsets=self.offsets - np.where(adjustable, amounts, 0.0))

    def select_rows(self, rows: IndexArray) -> "Program":
        """Build the relaxation that has only `rows`, which start with the objective."""
        if len(rows) == self.row_count and (rows[1:] > rows[:-1]).all():
            return self
        return Program(
            self.coefficients.select_rows(rows),
            self.auxiliary_matrix.select_rows(rows),
            self.offsets[rows],
            self.is_constraint[rows],
            self.offset_magnitudes[rows],
        )

    def _compute_violation_scales(
        self, variable_terms: FloatArray, row_magnitudes: FloatArray
    ) -> FloatArray:
        """Find the terms of C that reach each row, so that a large constant hides no violation."""
        matrix = self._absolute_auxiliary.select_entries(self.auxiliary_matrix.rows > 0)
        while True:
            variables = matrix.compute_column_maxima(variable_terms[matrix.rows] / matrix.values)
            reached = np.where(variable_terms > 0, variable_terms, matrix @ variables)
            if np.count_nonzero(reached) == np.count_nonzero(variable_terms):
                break
            variable_terms = reached
        rounding = ROUNDING_TOLERANCE / OPTIMALITY_TOLERANCE * row_magnitudes
        scales = np.minimum(
            np.maximum(variable_terms, matrix @ variables) + rounding, row_magnitudes
        )
        return np.where(self.has_auxiliary, scales, row_magnitudes)

    @cached_property
    def _absolute_auxiliary(self) -> SparseMatrix:
        return abs(self.auxiliary_matrix)

    @cached_property
    def _forbidden_decisions(self) -> BoolArray | None:
        if not self.is_zero_bound.any():
            return None
        return self.coefficients.apply_adjoint(self.is_zero_bound.astype(np.float64)) > 0
