"""Estimation, treatment choice, tests and Wald tasks over a parameter grid, against linprog."""

from reports.benchmark.baseline import LINPROG_METHODS
from reports.benchmark.comparisons import (
    compare_with_baseline,
    format_comparisons,
    require_mean_speedup,
    require_speedups,
)
from reports.benchmark.formatting import get_speedup
from reports.benchmark.many_class_problems import (
    generate_development_problems,
    generate_further_problems,
    generate_held_out_problems,
)

TITLE = "Many classes"
ORDER = 30
MIN_BASELINE_SECONDS = 0.3
PROBLEM_SETS = {
    "development": generate_development_problems,
    "further": generate_further_problems,
    "held out": generate_held_out_problems,
}


def get_timeout(seconds):
    """Return a timeout that decides the target of 10x, and shows up to 150x where that is cheap."""
    return max(1, min(150 * seconds, 15), min(11 * seconds, 20))


def measure_records(shrink=1):
    """Yield a comparison for each problem."""
    for set_name, generate in PROBLEM_SETS.items():
        for name, model, task in generate(shrink):
            record = compare_with_baseline(model, task, get_timeout, LINPROG_METHODS)
            yield {"problem": name, "set": set_name} | record


def get_targets(records):
    """Yield the targets for the worst case and the geometric mean."""
    if slow := [record for record in records if record["peer_seconds"] >= MIN_BASELINE_SECONDS]:
        description = f"many classes, wherever linprog needs {MIN_BASELINE_SECONDS} s or more"
        yield require_speedups(description, 10, slow)
    yield require_mean_speedup(f"many classes: geometric mean of {len(records)}", 30, records)


def render_section(records):
    """Return a table for each set of problems, with the least gain first."""
    records = sorted(records, key=get_speedup)
    return f"""
The baseline is the faster of linprog's two methods. The solver was developed on the first set of
[problems](many_class_problems.py):

{format_comparisons(record for record in records if record["set"] == "development")}

The second set was chosen independently of the solver's design. It was later used in profiling:

{format_comparisons(record for record in records if record["set"] == "further")}

The third set was written after all tuning:

{format_comparisons(record for record in records if record["set"] == "held out")}
"""
