import numpy as np
import pytest

from lpdecide import Bayes, Minimax, MinimaxRegret, Model, NeymanPearson, Wald, solve
from lpdecide._common.runtime import SolveContext
from lpdecide.solvers.analytic import CLOSED_FORM, THRESHOLD
from lpdecide.solvers.registry import select_solvers

TWO_CLASSES = Model([[0.9, 0.1], [0.1, 0.9]], classes=["ok", "fault"])
THREE_CLASSES = Model(np.eye(3))
WITH_INTERVENTIONS = Model(np.full((2, 2, 2), 0.5), interventions=["day", "night"])


class MinimaxSubclass(Minimax):
    def build_problem(self, model):
        return Wald(0.1).build_problem(model)


@pytest.mark.parametrize(
    ("model", "task", "name"),
    [
        (THREE_CLASSES, Bayes([0.2, 0.3, 0.5]), "closed-form"),
        (TWO_CLASSES, Minimax([[-1, 2], [3, 0]]), "threshold"),
        (TWO_CLASSES, NeymanPearson({"fault": 0.1}), "threshold"),
        (TWO_CLASSES, Wald(0.1), "threshold"),
        (TWO_CLASSES, Minimax(np.ones((2, 3))), None),
        (TWO_CLASSES, Minimax(prior_bounds=(0.1, 0.9)), None),
        (TWO_CLASSES, MinimaxRegret([[0.5, 0.5]]), None),
        (TWO_CLASSES, MinimaxSubclass(), None),
        (THREE_CLASSES, Minimax(), None),
        (WITH_INTERVENTIONS, Bayes([0.5, 0.5]), None),
    ],
)
def test_reference_solver_supports_only_matching_task(model, task, name):
    problem = task.build_problem(model)
    assert select_solvers(problem, task, "auto")[0].name == (name or "sifting")
    for other in {"closed-form", "threshold"} - {name}:
        with pytest.raises(ValueError, match=f'solver "{other}" is for'):
            select_solvers(problem, task, other)


def test_threshold_solver_orders_duals_by_class():
    task = NeymanPearson({"fault": 0.05, "ok": 0.9})
    solution = THRESHOLD.solve(task.build_problem(TWO_CLASSES), task, SolveContext())
    assert solution.duals == pytest.approx([1, 0, 4])


def test_closed_form_weights_loss_by_prior():
    task = Bayes([0.95, 0.05], [[0, 1, 0.2], [10, 0, 3]])
    solution = CLOSED_FORM.solve(task.build_problem(TWO_CLASSES), task, SolveContext())
    assert solution.strategy.codes.tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(6))
def test_threshold_meets_complementary_limits_on_identical_classes(seed):
    row = np.random.default_rng(seed).dirichlet(np.ones(3000))
    task = NeymanPearson({0: 0.01, 1: 0.99})
    errors = solve(Model([row, row]), task, "threshold").errors
    np.testing.assert_allclose(errors, [0.01, 0.99], rtol=1e-12)
