"""Minimax on few classes, from 10 observations to a million."""

from matplotlib.figure import Figure

from reports.benchmark.baseline import LINPROG_METHODS
from reports.benchmark.comparisons import (
    compare_with_baseline,
    format_comparisons,
    generate_problem,
    measure_solve,
    require_speedups,
)
from reports.benchmark.formatting import Target, format_number, get_speedup

TITLE = "From ten observations to a million"
ORDER = 10
TIMEOUT_SECONDS = 20
# Classes, observations, and the required speed-up. The course's tables have 21 x 21 observations.
SIZES = [(5, 10, 1), (5, 100, 2), (5, 1_000, 10), (5, 10_000, None), (5, 100_000, 600)]
COURSE_SIZES = [(2, 441, 5), (20, 441, 2)]


def measure_records(shrink=1):
    """Yield a comparison for each size, and lpdecide's time alone at a million observations."""
    for class_count, size, target in SIZES + COURSE_SIZES:
        observation_count = size // shrink if size > 1_000 else size
        problem = generate_problem("minimax", "gaussian_mixtures", class_count, observation_count)
        record = {"problem": "minimax, gaussian mixtures", "target": target}
        if size == 10:  # This target is against linprog, and the table shows both baselines.
            linprog = compare_with_baseline(*problem, lambda _: TIMEOUT_SECONDS, LINPROG_METHODS)
            yield record | linprog | {"is_linprog_only": True}
            record["target"] = None
        yield record | compare_with_baseline(*problem, lambda _: TIMEOUT_SECONDS)
    yield measure_solve(*generate_problem("minimax", "gaussian_mixtures", 5, 1_000_000 // shrink))


def get_targets(records):
    """Yield the speed-up required at each size."""
    for record in records:
        if record.get("target"):
            size = f"{record['classes']} classes, {record['observations']:,} observations"
            suffix = ", against linprog" if "is_linprog_only" in record else ""
            yield require_speedups(f"minimax, {size}{suffix}", record["target"], [record])
        elif record["failure"]:
            size = f"{record['observations']:,} observations"
            yield Target(f"minimax, {size}", "a proved answer", record["failure"], "MISSED")


def render_section(records):
    """Return the plot, the table and the method."""
    return f"""
![Time against the number of observations, for lpdecide and the fastest general solver](scaling.png)

{format_comparisons(record for record in records if "peer" in record)}

The first row is against linprog alone. Here and in the next sections:

- **lpdecide's time** is the whole `solve` call, with its certificate, on a model that is already
  built. It is the best of several calls, unless the first takes over 3 s.
- **The baseline** is the full LP over alpha, sparse and scaled, with one variable per observation
  where there are two decisions. It runs in Clarabel and in linprog's simplex and interior-point
  methods, at their default tolerances, and the fastest counts. Building the LP is not timed. A
  wrong value counts as finished, and calling a feasible task infeasible does not. A run under 0.2 s
  is repeated, and its best time counts.
- **The tables** come from the [families](../../verification/families.py) of the tests, on a seed of
  their own.
"""


def plot_figure(records):
    """Return the times for five classes against the number of observations."""
    series = [r for r in records if r["classes"] == 5 and "is_linprog_only" not in r]
    series.sort(key=lambda record: record["observations"])
    comparisons = [record for record in series if "peer" in record]
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for points, key, style, label in [
        (comparisons, "peer_seconds", "C1s-", "the fastest general solver"),
        (series, "seconds", "C0o-", "lpdecide, with its certificate"),
    ]:
        axes.loglog(
            [r["observations"] for r in points], [r[key] for r in points], style, label=label
        )
    for record in comparisons:
        label = ("" if record["peer"] else "over ") + f"{format_number(get_speedup(record))}x"
        position = record["observations"], max(record["seconds"], record["peer_seconds"])
        axes.annotate(label, position, (0, 7), textcoords="offset points", ha="center")
    axes.set(xlabel="observations", ylabel="seconds", title="Minimax with five classes")
    axes.margins(y=0.12)
    axes.grid(alpha=0.25)
    axes.legend(loc="upper left", frameon=False)
    return figure
