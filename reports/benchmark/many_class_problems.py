"""The problems of the benchmark that have hundreds or thousands of classes.

Each function takes `shrink`, which divides the size of its parameter grid.
"""

from functools import partial
from itertools import product

import numpy as np
from scipy import stats

import lpdecide as lpd
from reports.benchmark.comparisons import generate_problem
from verification import structured


def build_minimax(table, loss):
    """Return the model of the normalised `table`, and the minimax task for `loss`."""
    return lpd.Model.from_counts(table), lpd.Minimax(loss)


def build_test(null_table, alternative_table):
    """Return the model and the task of the level-0.05 test with the best mean power."""
    model = lpd.Model.from_counts(np.vstack([null_table, alternative_table.mean(axis=0)]))
    return model, lpd.HypothesisTest(null=list(range(len(null_table))), level=0.05)


def generate_development_problems(shrink):
    """Yield the name, model and task of the problems on which the solver was developed."""

    def scale(size):
        return max(5, size // shrink)

    for trial_count, grid_size in [(25, 201), (100, 501)]:
        arrays = structured.build_binomial_estimation(trial_count, scale(grid_size))
        yield f"binomial estimation, n = {trial_count}", *build_minimax(*arrays)
    arrays = structured.build_bounded_normal_mean(3, scale(101), 200)
    yield "bounded normal mean", *build_minimax(*arrays)
    for trial_count, grid_size in [(20, 41), (40, 61)]:
        arrays = structured.build_treatment_choice(trial_count, scale(grid_size))
        yield f"treatment choice, {trial_count} per arm", *build_minimax(*arrays)
    tables = structured.build_two_binomial_test(50, scale(1_000))
    yield "two-binomial test, 50 per arm", *build_test(*tables)
    table = structured.build_toeplitz_table(scale(50), 500)
    yield "Wald, Toeplitz table", lpd.Model(table), lpd.Wald(0.01)
    table = structured.build_poisson_table(scale(100), 1_000)
    yield "Wald, Poisson table", lpd.Model(table), lpd.Wald(0.01)


def generate_further_problems(shrink):
    """Yield the name, model and task of problems that were chosen apart from the solver."""
    build_grid = partial(_build_grid, shrink)
    rates = build_grid(0.5, 40, 200)
    table = stats.poisson.pmf(np.arange(80), rates)
    yield (
        "Poisson rate, relative squared error",
        *build_minimax(table, (rates - rates.T) ** 2 / rates),
    )

    locations = build_grid(-4, 4, 100)
    table = stats.laplace.pdf(np.linspace(-10, 10, 150), locations)
    yield "Laplace location, absolute error", *build_minimax(table, abs(locations - locations.T))

    defects = build_grid(0, 200, 201).round()
    table = stats.hypergeom.pmf(np.arange(31), 200, defects, 30)
    yield "defects in a lot, absolute error", *build_minimax(table, abs(defects - defects.T))

    means = build_grid(0, 1, 301)
    table, loss = stats.binom.pmf(np.arange(61), 60, means), abs(means - means[::2].T) > 0.101
    yield "binomial interval of fixed width", *build_minimax(table, loss)

    maxima = build_grid(1, 150, 150).round()
    table = (np.arange(1, 151) <= maxima) * np.diff(np.arange(151) ** 3)
    yield "uniform maximum, relative error", *build_minimax(table, abs(maxima.T / maxima - 1))

    means = np.array(list(product(build_grid(0, 1, 13).ravel(), repeat=3)))
    arms = [structured.build_binomial_table(8, column) for column in means.T]
    table = np.einsum("ka,kb,kc->kabc", *arms).reshape(len(means), -1)
    yield "treatment choice, three arms", *build_minimax(table, means.max(axis=1)[:, None] - means)

    class_count = max(5, 60 // shrink)
    yield (
        "minimax, Dirichlet noise",
        *generate_problem("minimax", "dirichlet_noise", class_count, 1_500),
    )
    yield (
        "Wald, Gaussian mixtures",
        *generate_problem("wald", "gaussian_mixtures", class_count, 400),
    )


def generate_held_out_problems(shrink):
    """Yield the name, model and task of problems that played no part in any tuning."""
    build_grid = partial(_build_grid, shrink)
    means = build_grid(0.05, 0.95, 181)
    table = stats.betabinom.pmf(np.arange(51), 50, 30 * means, 30 * (1 - means))
    yield "overdispersed proportion, squared error", *build_minimax(table, (means - means.T) ** 2)

    scales = np.exp(build_grid(0, 3, 120))
    table = np.diff(stats.gamma.cdf(np.geomspace(0.1, 400, 121), 6, scale=scales))
    ratios = scales.T / scales
    yield "gamma scale, Stein's loss", *build_minimax(table, ratios - np.log(ratios) - 1)

    rates = build_grid(0.1, 0.9, 161)
    table, errors = stats.nbinom.pmf(np.arange(120), 5, rates), rates[::2].T - rates
    yield "inverse sampling, pinball loss", *build_minimax(table, np.maximum(errors, -4 * errors))

    rates = np.array(list(product(build_grid(1, 12, 45).ravel(), repeat=2)))
    arms = [stats.poisson.pmf(np.arange(32), column[:, None]) for column in rates.T]
    table = np.einsum("ka,kb->kab", *arms).reshape(len(rates), -1)
    yield "choice between Poisson rates", *build_minimax(table, rates.max(axis=1)[:, None] - rates)
    differences = rates[:, 1] - rates[:, 0]
    yield "test of two Poisson rates", *build_test(table[differences <= 0], table[differences > 4])

    table = stats.t.pdf(np.linspace(-30, 30, 600), 3, build_grid(-20, 20, 70))
    yield "Wald, Student location", lpd.Model.from_counts(table), lpd.Wald(0.05)


def _build_grid(shrink, start, stop, size):
    return np.linspace(start, stop, max(5, size // shrink))[:, None]
