"""Building a model from a family, against the same table computed directly with scipy."""

import numpy as np
from scipy import stats
from scipy.special import softmax

from lpdecide import Model
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    require_at_most,
)
from reports.benchmark.timing import measure_best_times, measure_peak_bytes

TITLE = "Models from families"
ORDER = 50

MAX_RATIO = 10


def build_continuous_case(distribution, grid, cells):
    """Return the two calls for a family whose first argument is the parameter."""

    def build_model():
        return Model.from_family(lambda t: distribution(t), {"t": grid}, cells)

    edges = np.concatenate([[-np.inf], build_model().binning.edges[0], [np.inf]])
    return build_model, lambda: np.diff(distribution.cdf(edges, grid[:, None]))


def build_poisson_case(grid):
    def build_model():
        return Model.from_family(stats.poisson, {"mu": grid})

    counts = np.arange(build_model().grid[0])
    return build_model, lambda: stats.poisson.pmf(counts, grid[:, None])


def build_two_arm_case(trial_count, point_count):
    grid = np.linspace(0, 1, point_count)

    def build_arms(p, q):
        return stats.binom(trial_count, p), stats.binom(trial_count, q)

    def build_table():
        arm = stats.binom.pmf(np.arange(trial_count + 1), trial_count, grid[:, None])
        return np.einsum("pi,qj->pqij", arm, arm).reshape(point_count**2, -1)

    return lambda: Model.from_family(build_arms, {"p": grid, "q": grid}), build_table


def build_list_case(means, cells):
    distributions = [stats.norm(mean) for mean in means]

    def build_model():
        return Model.from_distributions(distributions, cells=cells)

    edges = np.concatenate([[-np.inf], build_model().binning.edges[0], [np.inf]])
    return build_model, lambda: np.diff(stats.norm.cdf(edges, means[:, None]))


def build_repeat_case(class_count, count):
    base = Model(np.random.default_rng(0).dirichlet([1, 1, 1], class_count))
    space = base.repeat(count).space
    counts = space.compute_counts(np.arange(space.grid[0]))
    return lambda: base.repeat(count), lambda: stats.multinomial.pmf(
        counts, count, base.table[:, None]
    )


def build_density_case(class_count, draw_count):
    distributions = [stats.multivariate_normal([t, 0]) for t in np.linspace(0, 3, class_count)]

    def build_table():
        rng, size = np.random.default_rng(0), draw_count // class_count
        draws = np.concatenate([each.rvs(size, rng) for each in distributions])
        weights = softmax([each.logpdf(draws) for each in distributions], axis=0)
        return weights / weights.sum(axis=1, keepdims=True)

    return lambda: Model.from_densities(distributions, draw_count), build_table


def generate_cases(shrink):
    """Yield the constructor, the family and the two calls of each case."""
    unit = np.linspace(0, 1, max(3, 201 // shrink))
    for name, distribution, grid, cells in [
        ("normal mean", stats.norm, 6 * unit - 3, 200),
        ("normal mean", stats.norm, np.linspace(-30, 30, 2001 // shrink), 2000),
        ("Cauchy location", stats.cauchy, 6 * unit - 3, 1000),
        ("gamma shape", stats.gamma, 0.5 + 10 * unit, 1000),
        ("lognormal shape", stats.lognorm, 0.1 + 5 * unit, 200),
    ]:
        yield "from_family", name, *build_continuous_case(distribution, grid, cells)
    yield "from_family", "Poisson mean", *build_poisson_case(1 + 499 * unit)
    yield "from_family", "two binomials", *build_two_arm_case(20, max(3, 41 // shrink))
    yield "from_family", "two binomials", *build_two_arm_case(100, max(3, 101 // shrink))
    yield "from_distributions", "normal mean", *build_list_case(6 * unit - 3, 200)
    yield "repeat", "three outcomes", *build_repeat_case(20, 400 // shrink)
    yield (
        "from_densities",
        "bivariate normal",
        *build_density_case(200 // shrink, 100_000 // shrink),
    )


def measure_records(shrink=1):
    """Yield one record for each case, with the largest difference between the two tables."""
    for constructor, family, build_model, build_table in generate_cases(shrink):
        peak_bytes = measure_peak_bytes(build_model)
        repeat_count = 2 if peak_bytes > 1e8 else 7
        seconds, (model, table) = measure_best_times([build_model, build_table], repeat_count)
        table -= model.table
        yield {
            "constructor": constructor,
            "family": family,
            "shape": list(table.shape),
            "seconds": seconds[0],
            "direct_seconds": seconds[1],
            "memory_ratio": peak_bytes / table.nbytes,
            "max_difference": float(np.abs(table, out=table).max()),
        }


def get_ratio(record):
    return record["seconds"] / record["direct_seconds"]


def get_targets(records):
    ratios = [get_ratio(record) for record in records if record["constructor"] == "from_family"]
    yield require_at_most("`from_family`, over the time of the table by hand", MAX_RATIO, ratios)


def render_section(records):
    rows = [
        [
            f"`{record['constructor']}`",
            record["family"],
            " x ".join(f"{size:,}" for size in record["shape"]),
            *map(format_seconds, (record["direct_seconds"], record["seconds"])),
            f"{format_number(get_ratio(record))}x",
            f"{format_number(record['memory_ratio'])}x",
        ]
        for record in records
    ]
    headers = ["constructor", "family", "table", "by hand", "lpdecide", "ratio", "peak memory"]
    difference = max(record["max_difference"] for record in records)
    return f"""
The table by hand is a few vectorised scipy calls, which are given the bins. lpdecide also chooses
the bins, validates the parameters and computes each tail from the side on which it is accurate.
No entry of the two tables differs by more than {difference:.0e}. Peak memory is a multiple of the
table's size.

{format_table(headers, rows, 2)}
"""
