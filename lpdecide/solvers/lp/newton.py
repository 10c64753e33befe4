"""One step of Mehrotra's predictor-corrector method, on dense rows over a product of simplices."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lpdecide._common.validation import FloatArray
from lpdecide.solvers.lp.simplex_product import SimplexProductLP

_STEP_FRACTION = 0.99


@dataclass(frozen=True, eq=False)
class Point:
    """An iterate or a direction. Each entry of `primal` is complementary to that of `dual`."""

    primal: FloatArray  # the probabilities, then the rows' slacks
    dual: FloatArray  # the reduced costs, then the rows' duals
    free: FloatArray

    @property
    def gap(self) -> float:
        """The duality gap, if the point is feasible."""
        return float(self.primal @ self.dual)

    def add_step(self, step: Self, fraction: float) -> tuple[Self, float]:
        """Go at most `fraction` of the way to the boundary. Also return the mean step length."""
        primal = fraction / max(-(step.primal / self.primal).min(), fraction)
        dual = fraction / max(-(step.dual / self.dual).min(), fraction)
        point = type(self)(
            self.primal + primal * step.primal,
            self.dual + dual * step.dual,
            self.free + primal * step.free,
        )
        return point, float(np.sqrt(primal * dual))


class NewtonSystem:
    """The optimality conditions, linearised at `point`. `error` sums their residuals."""

    def __init__(self, lp: SimplexProductLP, point: Point) -> None:
        self._lp, self._point = lp, point
        probabilities, slacks = np.split(point.primal, [len(lp.groups)])
        reduced_costs, duals = np.split(point.dual, [len(lp.groups)])
        self._weights, self._slack_weights = probabilities / reduced_costs, slacks / duals
        self._group_weights = np.bincount(lp.groups, self._weights)
        activities = lp.apply(probabilities) + lp.free_matrix @ point.free
        self._row_residuals = activities + slacks - lp.bounds
        self._cost_residuals = self._centre_costs(
            lp.costs + lp.apply_adjoint(duals) - reduced_costs
        )
        self._free_residuals = lp.free_costs + duals @ lp.free_matrix
        self.error = float(
            point.gap
            + np.abs(self._row_residuals).max() * max(1.0, duals.sum())
            + np.abs(self._cost_residuals) @ probabilities
            + np.abs(self._free_residuals).sum()
        )

    def take_step(self) -> Point:
        """Return the next iterate. Raises LinAlgError if the system is singular."""
        point, (matrix, scales) = self._point, self._build_matrix()
        predictor = self._find_direction(matrix, scales, -point.primal)
        trial, length = point.add_step(predictor, 1.0)
        target = min(1.0, trial.gap / point.gap) ** 2 * point.gap / len(point.primal)
        # After a short predictor step, its second-order term is a poor guide.
        products = target - length * predictor.primal * predictor.dual
        corrector = self._find_direction(matrix, scales, products / point.dual - point.primal)
        return point.add_step(corrector, _STEP_FRACTION)[0]

    def _build_matrix(self) -> tuple[FloatArray, FloatArray]:
        """Build the equilibrated system in the rows' duals and the free variables."""
        scatter, free = self._lp.compute_scatter(self._weights), self._lp.free_matrix
        scatter[np.diag_indices_from(scatter)] += self._slack_weights
        row_scales = 1 / np.sqrt(scatter.diagonal())
        scales = np.append(row_scales, 1 / np.linalg.norm(row_scales[:, None] * free, axis=0))
        matrix = np.block([[scatter, -free], [free.T, np.zeros((free.shape[1],) * 2)]])
        matrix *= scales
        matrix *= scales[:, None]
        return matrix, scales

    def _find_direction(self, matrix: FloatArray, scales: FloatArray, changes: FloatArray) -> Point:
        """Find the direction in which `primal` would have `changes` if `dual` stayed fixed."""
        lp, weights = self._lp, self._weights
        changes, slack_changes = np.split(changes, [len(lp.groups)])
        shifts = (np.bincount(lp.groups, changes) / self._group_weights)[lp.groups]
        shifts += self._cost_residuals
        changes = changes - weights * shifts
        rows = self._row_residuals + lp.apply(changes) + slack_changes
        target = scales * np.append(rows, -self._free_residuals)
        duals, free = np.split(scales * np.linalg.solve(matrix, target), [len(rows)])
        costs = self._centre_costs(lp.apply_adjoint(duals))
        primal = np.append(changes - weights * costs, slack_changes - self._slack_weights * duals)
        return Point(primal, np.append(costs + shifts, duals), free)

    def _centre_costs(self, costs: FloatArray) -> FloatArray:
        """Subtract each group's weighted mean, which the dual of its convexity row absorbs."""
        means = np.bincount(self._lp.groups, self._weights * costs) / self._group_weights
        return np.asarray(costs - means[self._lp.groups])
