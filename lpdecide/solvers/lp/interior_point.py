"""An interior-point phase for a restricted master, which keeps to its path while the master grows.

Where hundreds of dense rows bind, the simplex method needs thousands of degenerate iterations for
each new row or column. This method needs a few, and its central duals also choose better columns.
Only speed depends on it: it ends by handing its duals to the simplex method.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lpdecide._common.linear_program import GrowingLP, LPSolution
from lpdecide._common.runtime import SolveContext
from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.solvers.lp.newton import NewtonSystem, Point
from lpdecide.solvers.lp.simplex_product import SimplexProductLP

MIN_TOLERANCE = 1e-7
"""The gap at which the path ends. Beyond it, a smooth table's Newton system has no digits left."""

_MAX_ITERATIONS = 80
_MAX_TOLERANCE = 1e-2
_ERROR_REDUCTION = 0.03
_RESTART_GAP = 0.3  # relative to the caller's error
_MAX_STALLED_ITERATIONS = 5
_INITIAL_GAP, _INITIAL_DUAL_SUM = 100.0, 10.0
_MAX_NEW_PROBABILITY, _MAX_ROW_CHANGE = 0.1, 0.3


@dataclass(frozen=True, eq=False)
class _Checkpoint:
    """An iterate, with the `keys` and `units` of the LP that it belongs to."""

    point: Point
    keys: IndexArray
    units: FloatArray


class InteriorPointPath:
    """Follows the central path of `growing`, and backs up along it when rows or columns come."""

    def __init__(self, growing: GrowingLP) -> None:
        self._growing, self._block_count = growing, len(growing.blocks)
        self._lp, self._tolerance = SimplexProductLP(growing), np.inf
        self._point = _build_initial_point(self._lp)
        self._checkpoints: list[_Checkpoint] = []

    def reduce_error(self, error: float, context: SolveContext) -> LPSolution | None:
        """Return a solution with a fraction of the caller's `error`, or None if the path ends."""
        if self._block_count < len(self._growing.blocks):
            self._load_grown_lp(error)
        reduced = _ERROR_REDUCTION * min(self._tolerance, error)
        self._tolerance = min(max(reduced, MIN_TOLERANCE), _MAX_TOLERANCE)
        if self._take_newton_steps(context) and self._tolerance > MIN_TOLERANCE:
            return self.get_solution()
        return None

    def get_solution(self) -> LPSolution:
        """Return the current iterate."""
        return self._lp.restore_solution(self._point.primal, self._point.dual, self._point.free)

    def _load_grown_lp(self, error: float) -> None:
        """Load the grown LP at the last iterate whose gap is of the order of `error`."""
        self._lp, self._tolerance = SimplexProductLP(self._growing), np.inf
        self._block_count, checkpoints = len(self._growing.blocks), self._checkpoints
        while checkpoints and checkpoints[-1].point.gap < _RESTART_GAP * error:
            checkpoints.pop()
        with np.errstate(all="ignore"):
            self._point = (
                _extend_point(self._lp, checkpoints[-1])
                if checkpoints
                else _build_initial_point(self._lp)
            )

    def _take_newton_steps(self, context: SolveContext) -> bool:
        """Move to the best iterate found, and return whether it is within the tolerance."""
        lp, point, min_error, stalled_count = self._lp, self._point, np.inf, 0
        context.count_lp(self._growing.row_count, self._growing.column_count)
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            for _ in range(_MAX_ITERATIONS):
                context.check_deadline()
                system = NewtonSystem(lp, point)
                is_stalled = point.gap < self._tolerance and not system.error < min_error / 2
                stalled_count = stalled_count + 1 if is_stalled else 0
                if system.error < min_error:
                    self._point, min_error = point, system.error
                    self._checkpoints.append(_Checkpoint(point, lp.keys, lp.units))
                has_failed = stalled_count > _MAX_STALLED_ITERATIONS or not system.error < np.inf
                if has_failed or min_error <= self._tolerance:
                    break
                point = system.take_step()
        return min_error <= self._tolerance


def _build_initial_point(lp: SimplexProductLP) -> Point:
    """Build a centred point at which no column changes a row by much."""
    groups, row_count = lp.groups[lp.group_count :], len(lp.bounds)
    uniform = 1 / (np.bincount(groups)[groups] + 1)
    probabilities = np.minimum(uniform, _MAX_ROW_CHANGE / lp.capacities)
    product = _INITIAL_GAP / (len(lp.groups) + row_count)
    slacks = np.full(row_count, product * row_count / _INITIAL_DUAL_SUM)
    primal: FloatArray = np.concatenate(
        [1 - np.bincount(groups, probabilities), probabilities, slacks]
    )
    return Point(primal, product / primal, np.zeros(len(lp.free_costs)))


def _extend_point(lp: SimplexProductLP, checkpoint: _Checkpoint) -> Point:
    """Carry an iterate over to the grown `lp`. New variables get the mean complementarity."""
    old, keys, units = checkpoint.point, checkpoint.keys, checkpoint.units
    primal, dual = np.zeros((2, max(lp.keys.max(), keys.max()) + 1))
    primal[keys], dual[keys] = old.primal * units, old.dual / units
    primal, dual = primal[lp.keys] / lp.units, dual[lp.keys] * lp.units
    probabilities, slacks = np.split(primal, [len(lp.groups)])
    reduced_costs, duals = np.split(dual, [len(lp.groups)])
    product = old.gap / len(keys)

    new_groups = np.flatnonzero(probabilities[: lp.group_count] == 0)
    probabilities[new_groups], reduced_costs[new_groups] = 1, product

    columns = np.flatnonzero(probabilities == 0)
    costs = lp.costs + lp.apply_adjoint(duals)
    costs -= np.bincount(lp.groups, probabilities * (costs - reduced_costs))[lp.groups]
    maxima = np.minimum(_MAX_NEW_PROBABILITY, _MAX_ROW_CHANGE / lp.units[columns])
    reduced_costs[columns] = np.maximum(np.abs(costs[columns]), product / maxima)
    probabilities[columns] = product / reduced_costs[columns]
    probabilities /= np.bincount(lp.groups, probabilities)[lp.groups]

    rows = np.flatnonzero(slacks == 0)
    activities = lp.apply(probabilities) + lp.free_matrix @ old.free - lp.bounds
    slacks[rows] = np.maximum(np.abs(activities[rows]), product * len(slacks))
    duals[rows] = product / slacks[rows]
    return Point(primal, dual, old.free)
