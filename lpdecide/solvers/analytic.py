"""The one table that pairs a task with its reference solver."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from lpdecide._common.runtime import SolveContext
from lpdecide.models.compact_strategy import CompactStrategy
from lpdecide.models.dask_table import DaskTable
from lpdecide.models.model import Model
from lpdecide.models.solution import Solution
from lpdecide.reference import threshold
from lpdecide.reference.closed_form import compute_bayes_decisions
from lpdecide.tasks.base import Task
from lpdecide.tasks.expressions import get_limits_by_index
from lpdecide.tasks.problem import Problem
from lpdecide.tasks.standard import Bayes, Limits, Minimax, NeymanPearson, Wald

_Method: TypeAlias = Callable[[bool], Solution]  # takes `deterministic`


@dataclass(frozen=True)
class ReferenceSolver:
    """A solver that reads a task's arguments, never its rows, and so is a second opinion."""

    name: str
    scope: str
    find_method: Callable[[Model, Task, float], _Method | None]  # the number is `margin`

    def supports(self, problem: Problem, task: Task) -> bool:
        """Return whether the task has a method here."""
        model = problem.expressions.model
        return model.interventions is None and self.find_method(model, task, 0.0) is not None

    def solve(
        self,
        problem: Problem,
        task: Task,
        context: SolveContext,
        deterministic: bool = False,
        margin: float = 0.0,
    ) -> Solution:
        """Solve, with duals in the order of the task's rows. May raise NoSolutionError.

        Each limit is lowered by the fraction `margin`.
        """
        model = problem.expressions.model
        method = self.find_method(model, task, margin)
        assert method is not None, "callers check supports()"
        context.count_pass(model.table.shape[1])
        return method(deterministic)


def _find_closed_form(model: Model, task: Task, _margin: float) -> _Method | None:
    # A subclass that builds its own rows is another task, whatever it inherits from.
    if isinstance(task, Bayes) and type(task).build_problem is Bayes.build_problem:
        return lambda _: _solve_bayes(model, task)
    return None


def _find_threshold_method(model: Model, task: Task, margin: float) -> _Method | None:
    builder = type(task).build_problem
    if len(model.classes) != 2 or isinstance(model.table, DaskTable):
        return None
    if isinstance(task, Minimax) and builder is Minimax.build_problem and task.prior_bounds is None:
        loss = task.get_loss(model)
        return partial(threshold.solve_minimax, model.table, loss) if loss.shape == (2, 2) else None
    if isinstance(task, NeymanPearson) and builder is NeymanPearson.build_problem:
        return partial(
            threshold.solve_neyman_pearson, model.table, _list_limits(model, task.limits, margin)
        )
    if isinstance(task, Wald) and builder is Wald.build_problem:
        return partial(threshold.solve_wald, model.table, _list_limits(model, task.limit, margin))
    return None


def _solve_bayes(model: Model, task: Bayes) -> Solution:
    loss = task.get_prior(model)[:, None] * task.get_loss(model)
    decisions = compute_bayes_decisions(model.table, loss)
    return Solution(CompactStrategy.from_decisions(decisions, loss.shape[1]), np.ones(1))


def _list_limits(model: Model, limits: float | Limits, margin: float) -> list[float | None]:
    named = dict.fromkeys(model.classes, limits) if isinstance(limits, float | int) else limits
    by_index = get_limits_by_index(model, named)
    return [(1 - margin) * by_index[k] if k in by_index else None for k in (0, 1)]


CLOSED_FORM = ReferenceSolver("closed-form", "Bayes tasks without interventions", _find_closed_form)
THRESHOLD = ReferenceSolver(
    "threshold",
    "minimax, Neyman-Pearson and Wald tasks with two classes, a 2 x 2 loss if any, and no "
    "interventions or prior bounds, on a table in memory",
    _find_threshold_method,
)
