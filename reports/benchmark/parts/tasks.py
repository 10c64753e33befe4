"""Every task on every family of tables, with 5 classes and 100,000 observations."""

from itertools import product
from statistics import median

from reports.benchmark.comparisons import (
    compare_with_baseline,
    format_comparisons,
    generate_problem,
    measure_solve,
    require_mean_speedup,
    require_speedups,
)
from reports.benchmark.formatting import format_seconds, get_speedup
from verification.families import FAMILIES, TASKS

TITLE = "Every task and family, least gain first"
ORDER = 20
# A systematic sample: every third task, with the families in rotation.
SAMPLE = list(zip(list(TASKS)[::3], (list(FAMILIES) * 3)[::4], strict=False))
# The cases on which a general solver is unusually fast.
EASY_FOR_BASELINE = [
    ("neyman_pearson_several", "thirty_orders"),
    ("wald_by_class", "one_far_class"),
    ("wald_by_class", "thirty_orders"),
    ("minimax_dense_loss", "separated"),
]
SLOWEST_COUNT = 2
MAX_TIMEOUT_SECONDS = 30


def measure_records(shrink=1):
    """Yield lpdecide's time on every case, and a comparison on the selected cases."""
    size, times, failed = 100_000 // shrink, {}, []
    for case in product(TASKS, FAMILIES):
        record = measure_solve(*generate_problem(*case, 5, size), min_seconds=0)
        times[case] = record["seconds"]
        if record["failure"]:
            failed.append(case)
    yield {"all_seconds": sorted(times.values())}
    slowest = sorted(times, key=times.get)[-SLOWEST_COUNT:]
    for case in dict.fromkeys(SAMPLE + EASY_FOR_BASELINE + slowest + failed):
        # The timeout only has to decide the case's target.
        factor = 2_000 if case in SAMPLE else 60
        yield {"problem": ", ".join(case), "is_sampled": case in SAMPLE} | compare_with_baseline(
            *generate_problem(*case, 5, size),
            lambda seconds, factor=factor: min(factor * seconds, MAX_TIMEOUT_SECONDS),
        )


def get_targets(records):
    """Yield the targets for the worst case and the geometric mean."""
    comparisons = records[1:]
    sample = [record for record in comparisons if record["is_sampled"]]
    description = f"tasks and families at {sample[0]['observations']:,}"
    yield require_speedups(f"{description}: each of {len(comparisons)} cases", 50, comparisons)
    yield require_mean_speedup(f"{description}: geometric mean of {len(sample)}", 500, sample)


def render_section(records):
    """Return the selection of cases, and their table."""
    times, comparisons = records[0]["all_seconds"], sorted(records[1:], key=get_speedup)
    rows = [
        r | {"problem": r["problem"] + (" (sampled)" if r["is_sampled"] else "")}
        for r in comparisons
    ]
    return f"""
lpdecide ran all {len(times)} combinations. The median took {format_seconds(median(times))},
and the slowest {format_seconds(times[-1])}. The general solvers would need hours for all of them.
They ran on a systematic sample of {len(SAMPLE)}, which gives the geometric mean, and on the likely
cases of least gain: {len(EASY_FOR_BASELINE)} on which they are unusually fast, and the
{SLOWEST_COUNT} on which lpdecide is slowest. Any case without a proved answer is listed too.

{format_comparisons(rows)}
"""
