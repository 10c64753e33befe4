"""Constraint and column generation on one restricted master, which restarts from its basis."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from lpdecide._common.linear_program import LPSolution
from lpdecide._common.runtime import SolveContext
from lpdecide._common.tolerances import PRIMAL_FEASIBILITY_TOLERANCE
from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.solvers.certificate.duality import DualBound, build_dual_bound, make_dual_feasible
from lpdecide.solvers.certificate.scaling import (
    clip_duals_below,
    coarsen_row_scales,
    compute_row_scales,
    iterate_repaired_duals,
)
from lpdecide.solvers.lp.backends import Backend
from lpdecide.solvers.lp.evaluator import Evaluator
from lpdecide.solvers.lp.master import RestrictedMaster
from lpdecide.solvers.lp.pivots import Pivots
from lpdecide.solvers.lp.pricing import Pricing, select_pivots_for_rows
from lpdecide.solvers.lp.separation import select_violated_rows
from lpdecide.tasks.program import Program

SAME_SCALE = 10.0
"""Row scales within this factor of each other serve equally well."""

_MAX_SCALE_DRIFT = 1e4
_MIN_NEW_PIVOTS = 300
_NEW_PIVOTS_PER_BINDING_ROW = 4


@dataclass(frozen=True, eq=False)
class Iterate:
    """A strategy with the solver's own bound for it. The certificate recomputes that."""

    strategy: CompactStrategy
    bound: DualBound
    lp_duals: FloatArray  # as the LP returned them: 0 on a slack row, where the bound's are clipped

    @property
    def is_feasible(self) -> bool:
        """Whether the strategy satisfies the constraints, to the solvers' tolerance."""
        return self.bound.evaluation.relative_violation <= PRIMAL_FEASIBILITY_TOLERANCE


class Generator:
    """Extends restricted masters of one program and table, and keeps the best feasible iterate."""

    def __init__(
        self, program: Program, table: FloatArray, backend: Backend, context: SolveContext
    ) -> None:
        self.program, self.table, self.backend, self.context = program, table, backend, context
        self.best: Iterate | None = None  # with the highest bound, whichever iterate gave it
        self.is_coarse = True  # whether the scales favour the duals over the smallest violations
        self._evaluator = Evaluator(program, table, context)
        self._highest: tuple[Iterate, float] | None = None  # and its Bayes risk

    @property
    def has_converged(self) -> bool:
        """Whether the best iterate is as good as the solvers aim for."""
        return self.best is not None and self.best.bound.has_converged

    def extend(
        self, master: RestrictedMaster, current: Iterate, is_precise: bool
    ) -> tuple[Iterate, IndexArray | None]:
        """Solve `master`, adding rows and columns until none is missing, and return the iterate.

        If the master's scales stop suiting the answer, also return the rows that it still lacks.
        Unless `is_precise`, the tightest tolerances are used only at the end, if they are needed.
        """
        if not master.lp.column_count:
            return self.evaluate(current.strategy, np.eye(1, self.program.row_count)[0])[0], None
        resolve = self.backend.attach(master.lp, master.scale_duals(current.bound.duals))
        minima = np.zeros(self.program.row_count)
        error = 0.0 if is_precise else 1.0
        while (solution := resolve(self.context, error)) is not None:
            duals = master.get_duals(solution)
            minima[master.rows] = master.scaling.min_dual
            clipped = clip_duals_below(self.program, duals, master.row_scales, minima)
            current, pricing = self.evaluate(
                master.get_strategy(solution), clipped, duals, solution.is_partial
            )
            if self.has_converged:
                break
            bound = current.bound
            error = error and max(abs(bound.relative_gap), bound.evaluation.relative_violation)
            penalty = master.get_penalty(solution)
            violations = self._compute_violations(master, solution, current)
            rows = select_violated_rows(violations, master.rows, duals * master.row_scales)
            if self._needs_rescaling(master, current, penalty > 0, len(rows) > 0):
                return current, rows
            if -bound.gap > penalty / 2 > master.row_scales[0]:
                break  # The bound proves that no column can remove the violation at this penalty.
            if len(rows) and not master.add_rows(rows):
                return current, rows
            new_count = master.add_pivots(self._select_pivots(master, current, pricing, violations))
            if new_count or len(rows) or solution.is_partial:
                continue
            if not error:
                return self._repair_duals(current, master.row_scales), None
            error = 0.0
        return current, None

    def evaluate(
        self,
        strategy: CompactStrategy,
        duals: FloatArray,
        lp_duals: FloatArray | None = None,
        is_partial: bool = False,
    ) -> tuple[Iterate, Pricing]:
        """Evaluate every row at `strategy`, and price its pivots at `duals`.

        A partial solution randomises everywhere, so only its bound is kept.
        """
        program, table = self.program, self.table
        evaluation = self._evaluator.evaluate_strategy(strategy)
        is_floor = evaluation.row_magnitudes[0] == 0 and not program.has_mixed_sign_objective
        if is_floor and evaluation.residual <= 0.5:
            # No value is lower than this one, so any dual on a constraint only weakens the bound.
            duals = lp_duals = np.where(program.is_constraint, 0.0, duals)
        feasible_duals = make_dual_feasible(program, duals)
        duals = duals if feasible_duals is None else feasible_duals
        self.context.count_pass(table.shape[1])
        pricing = Pricing.from_loss(table, program.compute_loss(duals), strategy.get_modes())
        risk = -np.inf if feasible_duals is None else pricing.bayes_risk
        bound = build_dual_bound(program, evaluation, duals, risk)
        iterate = Iterate(strategy, bound, duals if lp_duals is None else lp_duals)
        self._update_best(iterate, risk, is_partial)
        return iterate, pricing

    def compute_scales(self, iterate: Iterate) -> FloatArray:
        """Compute the row scales near the strategy of `iterate`."""
        highest = iterate if self._highest is None else self._highest[0]
        # A repair may have zeroed duals that still say how sensitive the value is.
        duals = np.maximum(iterate.bound.duals, iterate.lp_duals)
        scales = compute_row_scales(
            self.program, iterate.bound.evaluation, duals, highest.bound.lower_bound
        )
        return coarsen_row_scales(self.program, scales) if self.is_coarse else scales

    def _repair_duals(self, iterate: Iterate, row_scales: FloatArray) -> Iterate:
        """Try the LP's duals unclipped, and then repaired, for as long as the gap is open."""
        duals = iterate.lp_duals
        for candidate in chain(
            [duals],
            iterate_repaired_duals(self.program, duals, row_scales, self.backend.scaling.safe_dual),
        ):
            if iterate.bound.gap <= iterate.bound.target_gap:
                break
            repaired = self.evaluate(iterate.strategy, candidate, duals)[0]
            iterate = max(iterate, repaired, key=lambda each: each.bound.lower_bound)
        return iterate

    def _update_best(self, iterate: Iterate, risk: float, is_partial: bool) -> None:
        if self._highest is None or iterate.bound.lower_bound >= self._highest[0].bound.lower_bound:
            self._highest = iterate, risk
        if is_partial or not iterate.is_feasible:
            return
        highest, highest_risk = self._highest
        if highest is not iterate and not iterate.bound.has_converged:
            evaluation = iterate.bound.evaluation
            bound = build_dual_bound(self.program, evaluation, highest.bound.duals, highest_risk)
            iterate = Iterate(iterate.strategy, bound, highest.lp_duals)
        if (
            self.best is None
            or iterate.bound.has_converged
            or iterate.bound.error <= self.best.bound.error
        ):
            self.best, self.context.relative_gap = iterate, iterate.bound.relative_gap

    def _compute_violations(
        self, master: RestrictedMaster, solution: LPSolution, current: Iterate
    ) -> FloatArray:
        """Evaluate every row, in its scale, at the master's auxiliary and elastic variables."""
        auxiliary = self.program.auxiliary_matrix @ master.get_auxiliary_values(solution)
        rows = (current.bound.evaluation.activities + auxiliary) / master.row_scales
        return rows - self.program.is_constraint * master.get_elastic_value(solution)

    def _select_pivots(
        self, master: RestrictedMaster, current: Iterate, pricing: Pricing, violations: FloatArray
    ) -> Pivots:
        count = _MIN_NEW_PIVOTS + _NEW_PIVOTS_PER_BINDING_ROW * int(
            np.count_nonzero(current.lp_duals)
        )
        pivots = master.select_new(pricing.select_improving(current.bound.target_gap / 4, count))
        if not len(pivots) and violations[1:].max(initial=0.0) <= PRIMAL_FEASIBILITY_TOLERANCE:
            return pivots
        # Pricing offers one pivot for each observation. That is too few where more rows bind.
        rows = master.rows[1:]
        is_tight = violations[rows] > -PRIMAL_FEASIBILITY_TOLERANCE
        rows = rows[is_tight & (self.program.coefficient_norms[rows] > 0)]
        return pivots + select_pivots_for_rows(master, rows)

    def _needs_rescaling(
        self, master: RestrictedMaster, current: Iterate, is_penalised: bool, lacks_rows: bool
    ) -> bool:
        growth = np.log(self.compute_scales(current)[master.rows]) - np.log(
            master.row_scales[master.rows]
        )
        if is_penalised and growth[0] > np.log(SAME_SCALE):
            return True
        # While rows are missing, the value of the relaxation understates the objective's scale.
        drift = growth.max() if lacks_rows or is_penalised else np.abs(growth).max()
        return bool(drift > np.log(_MAX_SCALE_DRIFT))
