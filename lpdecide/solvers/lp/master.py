"""The restricted master problem: a well-scaled LP over some rows and some pivots.

Each observation has a base decision, the most probable one in a starting strategy. A column is a
pivot: it moves probability from that decision to another. Rows are divided by their scales, and a
column by its largest entry, so the entries that a solver drops cannot matter, however small the
probabilities are. Rows and columns are only added, which keeps the solver's basis valid.
"""

from collections.abc import Iterator

import numpy as np

from lpdecide._common.linear_program import GrowingLP, LPSolution
from lpdecide._common.sparse import SparseMatrix
from lpdecide._common.tolerances import (
    MACHINE_EPSILON,
    PRIMAL_FEASIBILITY_TOLERANCE,
    ROUNDING_TOLERANCE,
)
from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.solvers.lp.backends import Scaling
from lpdecide.solvers.lp.pivots import Pivots, iterate_pivot_entries
from lpdecide.tasks.operator import ConstraintOperator
from lpdecide.tasks.program import Evaluation, Program

_MIN_ENTRY = 1e-12  # HiGHS drops smaller ones
_MAX_ADDED_ENTRY = 1e6
_MAX_BINARY_ENTRY = 1e3
_MAX_SLACK = 1e9
_MAX_BOUNDED_NORM = 1e6
_MAX_UPSCALED_NORM = 1e-3
_ELASTIC_PENALTY = 1e4
_MAX_INITIAL_DUAL = 30.0


class RestrictedMaster:
    """The LP of `program` on `table`, restricted to `rows` and `pivots`, around `start`.

    The LP's variables are steps away from `start`: those of the auxiliary variables, then the
    elastic variable of phase one if `is_elastic`, then the pivots. Its rows are those of the
    program, and a convexity row for each observation with several pivots.
    """

    def __init__(
        self,
        program: Program,
        table: FloatArray,
        start: CompactStrategy,
        evaluation: Evaluation,
        row_scales: FloatArray,
        rows: IndexArray,
        pivots: Pivots,
        scaling: Scaling,
        is_elastic: bool = False,
    ) -> None:
        self.program, self.table, self.row_scales = program, table, row_scales
        self.lp, self.rows, self.pivots = GrowingLP(), rows, pivots[:0]
        self.base_decisions = start.get_modes()
        self._evaluation, self.scaling, self._is_elastic = evaluation, scaling, is_elastic
        self._operator = program.coefficients.select_rows(rows).scale_rows(1 / row_scales[rows])
        self._lp_rows = np.arange(-1, len(rows) - 1)  # the objective is no row of the LP
        self._convexity_rows = np.full(table.shape[1], -1)
        self._column_scales = np.empty(0)
        # No pivot of an observation changes any row, present or not, by more than this bound.
        with np.errstate(over="ignore"):
            bounds = (program.coefficient_norms / row_scales).max() * (np.ones(len(table)) @ table)
        self._min_scales = scaling.row_scale * bounds.clip(_MIN_ENTRY, _MAX_UPSCALED_NORM)
        self._convexity_bounds = scaling.row_scale * bounds.clip(_MIN_ENTRY, 1.0)
        if scaling.is_binary:
            self._convexity_bounds[:] = 1
        slack = self._compute_slack(rows)
        self.objective_offset = -float(slack[0])
        self.lp.add_rows(SparseMatrix.zeros(len(rows) - 1, 0), slack[1:])
        self._add_auxiliary_columns()
        self._start_values = np.empty(0)
        self._add_start_pivots(start)
        self.add_pivots(pivots)

    def select_new(self, pivots: Pivots) -> Pivots:
        """Select those of `pivots` that the LP lacks, each once."""
        pivots = pivots[pivots.decisions != self.base_decisions[pivots.observations]]
        both = self.pivots + pivots
        keys = both.observations * self.program.decision_count + both.decisions
        firsts = np.unique(keys, return_index=True)[1]
        return both[firsts[firsts >= len(self.pivots)]]

    def add_pivots(self, pivots: Pivots) -> int:
        """Add those of `pivots` that are new, and return their number."""
        pivots = self.select_new(pivots)
        for block, entries in self._iterate_entries(self._operator, pivots):
            self._add_pivot_columns(block, entries, np.zeros(len(block)))
        self._add_convexity_rows()
        return len(pivots)

    def add_rows(self, rows: IndexArray) -> bool:
        """Add `rows` of the program, or return False if the columns' scales do not suit them."""
        program, row_scale = self.program, self.scaling.row_scale
        operator = program.coefficients.select_rows(rows).scale_rows(1 / self.row_scales[rows])
        blocks = [entries for _, entries in self._iterate_entries(operator, self.pivots)]
        entries = np.hstack([np.empty((len(rows), 0)), *blocks])
        entries *= row_scale / self._column_scales
        magnitudes = np.abs(entries)
        if magnitudes.max(initial=0.0) > _MAX_ADDED_ENTRY:
            return False
        matrix = SparseMatrix.from_dense(entries, magnitudes > _MIN_ENTRY)
        others = self._auxiliary_columns.select_rows(rows)
        matrix = SparseMatrix.from_entries(
            np.concatenate([others.rows, matrix.rows]),
            np.concatenate([others.columns, matrix.columns + others.shape[1]]),
            np.concatenate([others.values, matrix.values]),
            (len(rows), self.lp.column_count),
        )
        self._lp_rows = np.append(self._lp_rows, self.lp.row_count + np.arange(len(rows)))
        self.lp.add_rows(matrix, self._compute_slack(rows))
        self.rows = np.append(self.rows, rows)
        self._operator = program.coefficients.select_rows(self.rows)
        self._operator = self._operator.scale_rows(1 / self.row_scales[self.rows])
        return True

    def scale_duals(self, duals: FloatArray) -> FloatArray:
        """Convert `duals` to the LP's units, clipped where they would drown its costs."""
        rows = self.rows[1:]
        scaled = duals[rows] * self.row_scales[rows] / self.row_scales[0]
        return np.asarray(self.scaling.cost_scale * np.minimum(scaled, _MAX_INITIAL_DUAL))

    def get_duals(self, solution: LPSolution) -> FloatArray:
        """Return a dual for every row of the program; omitted rows have 0."""
        duals, rows = np.zeros(self.program.row_count), self.rows[1:]
        scaled = solution.duals[self._lp_rows[1:]].clip(0) / self.scaling.cost_scale
        duals[0], duals[rows] = 1, scaled * (self.row_scales[0] / self.row_scales[rows])
        return duals

    def get_auxiliary_values(self, solution: LPSolution) -> FloatArray:
        """Return the auxiliary variables in the program's units."""
        steps = solution.x[: len(self._auxiliary_scales)] / self.scaling.row_scale
        return self._evaluation.auxiliary_values + steps / self._auxiliary_scales

    def get_elastic_value(self, solution: LPSolution) -> float:
        """Return the amount, in row scales, by which the LP violates the constraints."""
        index = len(self._auxiliary_scales)
        return float(solution.x[index]) / self.scaling.row_scale if self._is_elastic else 0.0

    def get_penalty(self, solution: LPSolution) -> float:
        """Return the elastic variable's cost in the objective's units, or 0 if it is unused."""
        elastic = self.get_elastic_value(solution)
        is_used = elastic > PRIMAL_FEASIBILITY_TOLERANCE
        return _ELASTIC_PENALTY * elastic * float(self.row_scales[0]) if is_used else 0.0

    def get_strategy(self, solution: LPSolution) -> CompactStrategy:
        """Return the strategy, without the solver's noise."""
        noise, decision_count = self.scaling.primal_noise, self.program.decision_count
        x = solution.x[self._auxiliary_columns.shape[1] :] + self._start_values
        used = np.flatnonzero(x > noise * np.minimum(self._column_scales, self.scaling.row_scale))
        pivots, probabilities = self.pivots[used], (x[used] / self._column_scales[used]).clip(max=1)
        codes = self.base_decisions.copy()
        remainders = 1 - np.bincount(pivots.observations, probabilities, len(codes))
        remainders[remainders <= noise] = 0
        codes[pivots.observations] = pivots.decisions
        counts = np.bincount(pivots.observations, minlength=len(codes)) + (remainders > 0)
        randomised = np.flatnonzero(counts > 1)
        mixtures = np.zeros((len(randomised), decision_count))
        is_mixed = counts[pivots.observations] > 1
        mixed = pivots[is_mixed]
        mixtures[randomised.searchsorted(mixed.observations), mixed.decisions] = probabilities[
            is_mixed
        ]
        mixtures[np.arange(len(randomised)), self.base_decisions[randomised]] = remainders[
            randomised
        ]
        codes[randomised] = decision_count + np.arange(len(randomised))
        return CompactStrategy(codes, mixtures / mixtures.sum(axis=1, keepdims=True))

    def _add_start_pivots(self, start: CompactStrategy) -> None:
        if not len(randomised := start.randomised):
            return
        mixtures = start.mixtures[start.codes[randomised] - start.decision_count]
        mixtures[np.arange(len(randomised)), self.base_decisions[randomised]] = 0
        indices, decisions = mixtures.nonzero()
        probabilities = mixtures[indices, decisions]
        for block, entries in self._iterate_entries(
            self._operator, Pivots(randomised[indices], decisions)
        ):
            self._add_pivot_columns(block, entries, probabilities[len(self.pivots) :][: len(block)])

    def _compute_slack(self, rows: IndexArray) -> FloatArray:
        """Compute how far each of `rows` may rise from the start, in the LP's units."""
        scales, evaluation = self.row_scales[rows], self._evaluation
        slack = -evaluation.rows[rows] / scales
        # The start stays feasible if it violates a constraint by rounding alone. An epigraph row
        # gets a margin instead, so that rounding never triggers a large penalty.
        rounding = evaluation.term_magnitudes[rows] / scales
        is_constraint = self.program.is_constraint[rows]
        slack[is_constraint & (slack < 0) & (slack > -ROUNDING_TOLERANCE / 4 * rounding)] = 0
        slack -= self.scaling.margin * is_constraint * self.program.offset_magnitudes[rows] / scales
        slack[~is_constraint] -= 4 * MACHINE_EPSILON * rounding[~is_constraint]
        return np.minimum(
            self.scaling.row_scale * np.minimum(slack, _MAX_SLACK), self.scaling.max_step
        )

    def _iterate_entries(
        self, operator: ConstraintOperator, pivots: Pivots
    ) -> Iterator[tuple[Pivots, FloatArray]]:
        return iterate_pivot_entries(
            operator, self.table, pivots, self.base_decisions[pivots.observations]
        )

    def _add_auxiliary_columns(self) -> None:
        program = self.program
        matrix = program.auxiliary_matrix.scale_rows(1 / self.row_scales)
        norms = matrix.compute_column_maxima(np.abs(matrix.values))
        self._auxiliary_scales = np.where(norms > 0, norms, 1.0)
        columns = matrix.scale_columns(1 / self._auxiliary_scales).transpose()
        lower = np.full(len(norms) + self._is_elastic, -np.inf)
        if self._is_elastic:
            elastic = np.where(program.is_constraint & ~program.is_zero_bound, -1.0, 0.0)
            elastic[0], lower[-1] = _ELASTIC_PENALTY, 0
            columns = SparseMatrix.stack([columns, SparseMatrix.from_dense(elastic[None])])
        self._auxiliary_columns = columns.transpose()
        columns = self._auxiliary_columns.select_rows(self.rows).transpose()
        is_cost = columns.columns == 0
        costs = np.zeros(len(lower))
        costs[columns.rows[is_cost]] = self.scaling.cost_scale * columns.values[is_cost]
        columns = columns.select_entries(~is_cost)
        entries = SparseMatrix(columns.rows, columns.columns - 1, columns.values, columns.shape)
        self.lp.add_columns(entries, costs, lower, np.full(len(lower), np.inf))

    def _add_pivot_columns(
        self, pivots: Pivots, entries: FloatArray, probabilities: FloatArray
    ) -> None:
        row_scale, observations = self.scaling.row_scale, pivots.observations
        norms = np.abs(entries).max(axis=0)
        scales = np.maximum(row_scale * norms, self._min_scales[observations])
        scales /= self.scaling.entry_scale
        if self.scaling.is_binary:
            # Lowering a huge entry only relaxes the problem, and spares the solver's numerics.
            entries, norms, scales = (
                entries.clip(max=_MAX_BINARY_ENTRY),
                0 * norms,
                np.ones(len(norms)),
            )
        entries *= row_scale / scales
        costs = self.scaling.cost_scale * entries[0]
        # The objective's place in the block is reused for each pivot's convexity row.
        convexity_rows = self._convexity_rows[observations]
        entries[0] = np.where(
            convexity_rows < 0, 0.0, self._convexity_bounds[observations] / scales
        )
        columns = np.ascontiguousarray(entries.T)
        matrix = SparseMatrix.from_dense(columns, np.abs(columns) > _MIN_ENTRY)
        lp_rows = np.where(
            matrix.columns > 0, self._lp_rows[matrix.columns], convexity_rows[matrix.rows]
        )
        matrix = SparseMatrix(matrix.rows, lp_rows, matrix.values, (len(pivots), self.lp.row_count))
        # A pivot that could change a row many times over is bounded by that row.
        upper = np.where(norms > _MAX_BOUNDED_NORM, np.inf, scales)
        start_values = probabilities * scales
        if len(self.rows) == self.program.row_count and not self.scaling.is_binary:
            # An interior point would mix in a pivot that changes rows by rounding alone.
            is_void = (
                row_scale * norms <= 4 * MACHINE_EPSILON * self._convexity_bounds[observations]
            )
            upper[is_void] = start_values[is_void]
        step = self.scaling.max_step
        lower, upper = np.maximum(0.0 - start_values, -step), np.minimum(upper - start_values, step)
        self.lp.add_columns(matrix, costs, lower, upper)
        self._start_values = np.append(self._start_values, start_values)
        self.pivots += pivots
        self._column_scales = np.append(self._column_scales, scales)

    def _add_convexity_rows(self) -> None:
        """Bound the sum of the probabilities of each observation that now has several pivots."""
        observations = self.pivots.observations
        counts = np.bincount(observations, minlength=len(self._convexity_rows))
        is_new = (counts > 1) & (self._convexity_rows < 0)
        if not (new := np.flatnonzero(is_new)).size:
            return
        members = np.flatnonzero(is_new[observations])
        matrix = SparseMatrix.from_entries(
            new.searchsorted(observations[members]),
            members + self._auxiliary_columns.shape[1],
            self._convexity_bounds[observations[members]] / self._column_scales[members],
            (len(new), self.lp.column_count),
        )
        self._convexity_rows[new] = self.lp.row_count + np.arange(len(new))
        start = np.append(np.zeros(self._auxiliary_columns.shape[1]), self._start_values)
        slack = np.minimum(self._convexity_bounds[new] - matrix @ start, self.scaling.max_step)
        self.lp.add_rows(matrix, slack, is_convexity=True)
