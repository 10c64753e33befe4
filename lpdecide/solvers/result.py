"""The result of a solve."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from lpdecide._common.formatting import format_number
from lpdecide._common.runtime import SolveStats
from lpdecide._common.validation import BoolArray, FloatArray, Names, quote_name
from lpdecide.models.model import Model
from lpdecide.models.strategy import Strategy
from lpdecide.solvers.certificate.certificate import Certificate, build_certificate
from lpdecide.solvers.certificate.duality import DualBound
from lpdecide.solvers.result_format import format_status, format_task
from lpdecide.solvers.sensitivity import compute_shadow_price
from lpdecide.tasks.base import Measures, Task
from lpdecide.tasks.measures import (
    collect_class_measures,
    compute_class_means,
    format_class_table,
    select_classes,
)
from lpdecide.tasks.problem import Problem

if TYPE_CHECKING:
    from lpdecide.models.grid_evaluation import GridEvaluation


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An optimal strategy, with its measures and the certificate that proves it.

    Attributes
    ----------
    task : Task
        The task that was solved.
    strategy : Strategy
        The probability of each decision for each observation.
    confusion : ndarray
        The probability of each decision in each class: (classes, decisions), or (classes,
        interventions, decisions). Under interventions, errors and risks are each class's worst.
    solver : str
        The name of the solver that found the strategy.
    stats : SolveStats
        The counts of passes over the table and of LP solves, the largest LP, and the seconds.

    Examples
    --------
    >>> from lpdecide import Model, NeymanPearson, solve
    >>> model = Model([[0.9, 0.1], [0.1, 0.9]], classes=["healthy", "faulty"])
    >>> print(solve(model, NeymanPearson({"healthy": 0.05})))
    NeymanPearson(limits={'healthy': 0.05}): value 0.55
    Proved optimal. Solver: threshold.
    class    error  shadow price
    healthy   0.05             9
    faulty    0.55             -
    Randomises on 1 of 2 observations.
    """

    task: Task
    strategy: Strategy
    confusion: FloatArray
    solver: str
    problem: Problem
    dual_bound: DualBound
    stats: SolveStats
    has_duals: bool = True  # False if the duals are those of a better, randomised strategy

    @cached_property
    def certificate(self) -> Certificate:
        """The value, the bound on the optimum and the gap between them."""
        return build_certificate(self.problem, self.dual_bound)

    @property
    def model(self) -> Model:
        """The model on which the task was solved."""
        return self.problem.expressions.model

    @property
    def value(self) -> float:
        """The task's objective at the strategy."""
        return self.certificate.value

    @property
    def proved(self) -> bool:
        """Whether the strategy is proved optimal. Only a deterministic one may fail to be."""
        return self.certificate.proved

    @property
    def alpha(self) -> FloatArray:
        """The probability of each decision for each observation: (*grid, decisions)."""
        return self.strategy.alpha

    @property
    def decisions(self) -> Names:
        """The names of the decisions."""
        return self.strategy.decisions

    @property
    def errors(self) -> FloatArray | None:
        """Each class's probability of an error; None unless the decisions are the classes."""
        error_mask = self.problem.expressions.error_mask
        return None if error_mask is None else compute_class_means(self.confusion, error_mask)

    @property
    def risks(self) -> FloatArray | None:
        """Each class's expected loss; None if the decisions have no loss."""
        loss = self.problem.expressions.loss
        return None if loss is None else compute_class_means(self.confusion, loss)

    @cached_property
    def measures(self) -> Measures:
        """The task's own measures by name, such as a precision, or a test's size and power."""
        return self.task.compute_measures(self.model, self.confusion)

    @property
    def power(self) -> FloatArray | None:
        """A hypothesis test's probability of rejecting in each class; None for other tasks."""
        return cast("FloatArray | None", self.measures.get("power"))

    @property
    def size(self) -> float | None:
        """A hypothesis test's largest probability of rejecting in the null; None otherwise."""
        return cast("float | None", self.measures.get("size"))

    @property
    def least_favourable_prior(self) -> FloatArray | None:
        """Each class's weight in the worst case that the task guards against, if it has one."""
        return self._sum_duals_by_class(~self.problem.program.is_constraint)

    @property
    def least_favourable_null(self) -> FloatArray | None:
        """The normalised duals of a test's size constraints, by class; None if none binds."""
        program = self.problem.program
        if self.size is None or program.is_zero_bound.any():
            return None
        duals = self._sum_duals_by_class(program.is_constraint)
        return None if duals is None else duals / duals.sum()

    @cached_property
    def shadow_prices(self) -> dict[Hashable, float]:
        """For each class with a limit, the rate at which the value falls as the limit rises."""
        return {name: self._compute_shadow_price(name) for name in self._limit_rows}

    @cached_property
    def standard_error(self) -> float | None:
        """The Monte Carlo standard error of the value; None unless the model was sampled."""
        return self.model.compute_standard_error(self.strategy)

    def evaluate(self, parameters: Mapping[str, ArrayLike]) -> "GridEvaluation":
        """Evaluate the strategy on another grid of a family's parameters. See `Model.evaluate`."""
        return self.model.evaluate(self.strategy, parameters)

    def __repr__(self) -> str:
        value = format_number(self.value)
        return f"Result({format_task(self.task)}, value={value}, solver={self.solver!r})"

    def __str__(self) -> str:
        totals = [
            f"{name} {format_number(float(value))}"
            for name, value in self.measures.items()
            if np.ndim(value) == 0
        ]
        randomised_count, observation_count = len(self.strategy.randomised), prod(self.model.grid)
        error = self.standard_error
        heading = f"{format_task(self.task)}: value {format_number(self.value)}"
        return "\n".join(
            [
                ", ".join([heading, *totals]),
                format_status(self.certificate, self.solver),
                *self._format_classes(),
                f"Randomises on {randomised_count:,} of {observation_count:,} observations.",
                *self.model.notes,
                *([] if error is None else [f"Monte Carlo standard error: {error:.2g}."]),
            ]
        )

    def _format_classes(self) -> list[str]:
        classes = self.model.classes
        arrays = collect_class_measures(self.problem.expressions, self.confusion, self.measures)
        distributions = self._get_least_favourable_distributions()
        limited = self._limit_rows if self.size is None else {}
        ranked_by = "risk" if "risk" in arrays else next(iter(arrays))
        priorities = f"the largest value of {quote_name(ranked_by)}", arrays[ranked_by]
        if 0 < len(limited) < len(classes):
            is_limited = np.array([name in limited for name in classes])
            priorities = f"a limit or {priorities[0]}", priorities[1] + 2 * is_limited
        indices, footnotes = select_classes(len(classes), distributions, priorities)
        columns = {
            name: array[indices].tolist() for name, array in (arrays | distributions).items()
        }
        if limited:
            columns["shadow price"] = [
                self._compute_shadow_price(classes[index]) if classes[index] in limited else None
                for index in indices
            ]
        return [format_class_table(self.model, indices, columns), *footnotes]

    def _get_least_favourable_distributions(self) -> dict[str, FloatArray]:
        problem = self.problem
        # A single objective row has a prior that was given, not found.
        has_worst_case = np.count_nonzero(~problem.program.is_constraint) > 1
        distributions = {
            "least favourable null": self.least_favourable_null,
            "least favourable prior": self.least_favourable_prior if has_worst_case else None,
        }
        return {name: array.round(9) for name, array in distributions.items() if array is not None}

    @cached_property
    def _limit_rows(self) -> dict[Hashable, list[int]]:
        rows_by_class: dict[Hashable, list[int]] = {}
        for row, name in self.problem.limited_classes.items() if self.has_duals else ():
            rows_by_class.setdefault(name, []).append(row)
        return rows_by_class

    def _compute_shadow_price(self, name: Hashable) -> float:
        rows = self._limit_rows[name]
        if self.size is not None:
            # A test has one level for all its rows, so only the joint duals are meaningful.
            return float(sum(self.certificate.prices[row - 1] for row in rows))
        return compute_shadow_price(self.problem.program, self.model.table, self.dual_bound, rows)

    def _sum_duals_by_class(self, is_included: BoolArray) -> FloatArray | None:
        duals = np.where(is_included, self.dual_bound.duals, 0.0)
        sums: FloatArray = duals @ self.problem.class_weights
        return sums if self.has_duals and sums.any() else None
