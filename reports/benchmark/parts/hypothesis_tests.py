"""Optimal tests of a composite null hypothesis, against linprog."""

import numpy as np

from reports.benchmark.baseline import LINPROG_METHODS
from reports.benchmark.comparisons import (
    SEED,
    compare_with_baseline,
    format_comparisons,
    require_speedups,
)
from reports.benchmark.many_class_problems import build_test
from verification.structured import build_two_binomial_test

TITLE = "Composite hypothesis tests"
ORDER = 35
MAX_TIMEOUT_SECONDS = 40


def build_importance_tables(draw_count, null_count):
    """Return the null and alternative tables of a test with a nuisance parameter.

    The observation is bivariate normal with correlation 0.7 and mean (beta, delta). The null is
    beta = 0, the alternative is beta = +-2, and 0 <= delta <= 8. The draws come from the mixture.
    """
    rng = np.random.default_rng(SEED)
    deltas = np.linspace(0, 8, null_count)
    betas = np.r_[np.zeros(null_count), np.resize([-2, 2], null_count)]
    whitening = np.linalg.inv(np.linalg.cholesky([[1, 0.7], [0.7, 1]]))
    means = np.column_stack([betas, np.tile(deltas, 2)]) @ whitening.T
    draws = means[rng.integers(len(means), size=draw_count)] + rng.normal(size=(draw_count, 2))
    densities = np.exp(means @ draws.T - (means**2).sum(axis=1, keepdims=True) / 2)
    return np.split(densities / densities.sum(axis=0), 2)


def measure_records(shrink=1):
    """Yield a comparison for two sizes of the two-binomial test, and for importance samples."""
    for trial_count in (50, 100):
        tables = build_two_binomial_test(trial_count, 1_000 // shrink)
        yield _compare_with_linprog(f"two-binomial test, {trial_count} per arm", tables, 10)
    tables = build_importance_tables(100_000 // shrink, 200)
    yield _compare_with_linprog("test from importance samples", tables, 30)


def get_targets(records):
    """Yield the target of each test."""
    for record in records:
        yield require_speedups(f"{record['problem']}, against linprog", record["target"], [record])


def render_section(records):
    """Return the table of times."""
    return f"""
Each test has level 0.05 at every null point, and the best mean power over the alternatives, which
form the last class. The baseline is the faster of linprog's two methods.

{format_comparisons(records)}
"""


def _compare_with_linprog(name, tables, target):
    def get_timeout(seconds):
        return max(5, min(1.2 * target * seconds, MAX_TIMEOUT_SECONDS))

    record = compare_with_baseline(*build_test(*tables), get_timeout, LINPROG_METHODS)
    return {"problem": name, "target": target} | record
