"""Tables large enough for working sets, proved by duality with none of lpdecide's code."""

import json
from pathlib import Path

import numpy as np
import pytest

import lpdecide as lpd
from lpdecide.solvers.sifting import working_set
from tests.problems import THREE_CLASSES, approx_relative, generate_problem, make_rng
from verification.cases import Case
from verification.checks import TOLERANCE, check_optimality
from verification.direct_lp import compute_direct_value
from verification.families import FAMILIES, TASKS, build_capped_error_problem, generate_model
from verification.trials import TIMEOUT_SECONDS, run_trial

pytestmark = pytest.mark.slow

# Problems on which a soak run once failed. Each stores its task, and the state of the generator
# that draws its table.
REGRESSION_PROBLEMS = json.loads(Path(__file__).with_name("regression_problems.json").read_bytes())


def assert_optimal(model, task):
    result = lpd.solve(model, task, "sifting", time_limit=TIMEOUT_SECONDS)
    assert len(result.strategy.randomised) <= len(result.certificate.prices)
    errors = check_optimality(model, task, result.alpha, result.certificate)
    assert max(errors.values()) <= TOLERANCE, errors


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("kind", "class_count", "observation_count"),
    [
        ("minimax", 5, 30_000),
        ("minimax_ordinal_loss", 7, 5_000),
        ("neyman_pearson_tiny", 2, 20_000),
        ("wald", 3, 8_000),
    ],
)
def test_sifting_solves_every_family(family, kind, class_count, observation_count):
    assert_optimal(*generate_problem(family, kind, class_count, observation_count))


@pytest.mark.parametrize("kind", [kind for kind in TASKS if kind != "neyman_pearson_several"])
def test_sifting_solves_every_task(kind):
    assert_optimal(*generate_problem("gaussian_mixtures", kind, 4, 6_000))


@pytest.mark.parametrize("kind", ["bayes", "minimax", "neyman_pearson", "wald", "prior_bounds"])
def test_sifting_solves_interventions(kind):
    assert_optimal(*generate_problem("heavy_tails", kind, 3, 5_000, 2))


def test_sifting_solves_tied_tails_of_ten_classes_under_tiny_limit():
    means = make_rng("tails").uniform(10, 30, (10, 1))
    model = lpd.Model.from_counts(np.exp(-np.abs(np.linspace(0, 40, 8_000) - means)))
    assert_optimal(model, lpd.Wald(7e-8))


@pytest.mark.parametrize("observation_count", [500, 8_000])
@pytest.mark.parametrize(("means", "limit"), [([12, 20, 28], 1e-9), ([15, 18, 24, 27], 1e-14)])
def test_sifting_randomises_little_on_tied_tails(means, limit, observation_count):
    distances = np.abs(np.linspace(0, 40, observation_count) - np.array(means)[:, None])
    assert_optimal(lpd.Model.from_counts(np.exp(-distances)), lpd.Wald(limit))


@pytest.mark.parametrize("seed", range(12))
def test_sifting_solves_table_with_mass_on_three_observations(seed):
    rng = make_rng("spikes", seed)
    weights = rng.random((6, 8_000))
    weights[:, rng.integers(8_000, size=3)] *= 8_000 * 10.0 ** rng.integers(5, 9)
    assert_optimal(lpd.Model.from_counts(weights), lpd.Wald(0.1))


@pytest.mark.parametrize("family", ["heavy_tails", "sparse_counts", "near_identical"])
def test_sifting_recovers_when_duals_leave_working_set_unnoticed(monkeypatch, family):
    monkeypatch.setattr(working_set, "count_valid_levels", lambda levels, _: len(levels))
    monkeypatch.setattr(working_set, "improve_duals", lambda _, __, duals, ___: (duals, True))
    assert_optimal(*generate_problem(family, "minimax_ordinal_loss", 5, 60_000))


def test_sifting_solves_twenty_six_classes():
    assert_optimal(*generate_problem("gaussian_mixtures", "minimax", 26, 5_000))


@pytest.mark.parametrize(
    "task", [lpd.Minimax(), lpd.NeymanPearson({0: 0.2}), lpd.Wald(0.1)], ids=repr
)
def test_sifting_value_is_invariant_to_splitting_observations(task):
    fractions = make_rng("fractions").dirichlet(np.full(5_000, 0.3))
    model = lpd.Model(np.kron(fractions, THREE_CLASSES.table))
    assert lpd.solve(model, task, "sifting").value == approx_relative(
        compute_direct_value(THREE_CLASSES, task), 1e-9
    )


def test_sifting_raises_infeasible_error_with_minimax_limits():
    model, minimax = generate_problem("dirichlet_noise", "minimax", 3, 10_000)
    with pytest.raises(lpd.InfeasibleError) as raised:
        lpd.solve(model, lpd.NeymanPearson(dict.fromkeys(range(3), 0.01)), "sifting")
    assert raised.value.nearest == approx_relative(
        dict.fromkeys(range(3), lpd.solve(model, minimax).value)
    )


@pytest.mark.parametrize("seed", [19, 32, 792, 1181, 1799, 1969, 1976])
def test_sifting_proves_tiny_errors_when_duals_cancel(seed):
    rng = np.random.default_rng([7, seed])
    model = generate_model("separated", rng, rng.choice([3, 5, 8]), int(np.exp(rng.uniform(2, 6))))
    assert_optimal(model, lpd.Custom(build_capped_error_problem))


def build_stored_task(record):
    match record:
        case {"type": "Custom"}:
            return lpd.Custom(build_capped_error_problem)
        case {"type": "Wald", "limit": limit}:
            return lpd.Wald(dict(limit) if isinstance(limit, list) else limit)
        case {"type": "NeymanPearson", "limits": limits}:
            return lpd.NeymanPearson(dict(limits))
        case {"type": "Minimax", "prior_bounds": bounds}:
            return lpd.Minimax(prior_bounds=bounds)
    raise ValueError(f"unknown task {record}")


@pytest.mark.parametrize("record", REGRESSION_PROBLEMS, ids=lambda record: record["name"])
def test_solve_proves_regression_problems(record):
    rng = np.random.default_rng()
    rng.bit_generator.state = record["generator_state"]
    sizes = record["class_count"], record["observation_count"], record["intervention_count"]
    model = generate_model(record["family"], rng, *sizes)
    assert (model.table**2).sum() == approx_relative(record["sum_of_squares"], 1e-12)
    trial = run_trial(Case(model, build_stored_task(record["task"]), record["name"]))
    assert not trial.failure
