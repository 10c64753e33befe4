"""Two-class minimax against the sort and cumulative sum that one would write in numpy."""

from functools import partial

import numpy as np

import lpdecide as lpd
from reports.benchmark.comparisons import generate_problem
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    get_speedup,
    require_at_least,
)
from reports.benchmark.timing import measure_best_times

TITLE = "Two classes against plain numpy"
ORDER = 42


def solve_by_sorting(table):
    """Build the two-class minimax strategy, with no certificate, and return its error."""
    with np.errstate(all="ignore"):
        order = np.argsort(table[0] / table[1])
    first, second = table[0].take(order), table[1].take(order)
    excess = first.cumsum() + second.cumsum() - 1
    index = excess.searchsorted(0)
    alpha = np.zeros((len(order), 2))
    alpha[order[:index], 1] = 1
    alpha[order[index], 1] = 1 - excess[index] / (first[index] + second[index])
    alpha[:, 0] = 1 - alpha[:, 1]
    return table[0] @ alpha[:, 1]


def measure_records(shrink=1):
    """Yield both times on each of four families."""
    size = 1_000_000 // shrink
    for family in ("gaussian_mixtures", "dirichlet_noise", "sparse_counts", "one_far_class"):
        model, task = generate_problem("minimax", family, 2, size)
        calls = [
            lambda m=model, t=task: lpd.solve(m, t).alpha,
            partial(solve_by_sorting, model.table),
        ]
        (seconds, peer_seconds), _ = measure_best_times(calls, 7)
        yield {"family": family, "size": size, "seconds": seconds, "peer_seconds": peer_seconds}


def get_targets(records):
    """Yield the target for all families."""
    description = f"two classes, {records[0]['size']:,} observations, against sort and cumsum"
    yield require_at_least(description, 2, map(get_speedup, records))


def render_section(records):
    """Return the table of times."""
    rows = [
        [
            record["family"].replace("_", " "),
            *map(format_seconds, (record["peer_seconds"], record["seconds"])),
            f"{format_number(get_speedup(record))}x",
        ]
        for record in records
    ]
    return f"""
The peer sorts by likelihood ratio, and has no certificate. Both build the dense `alpha`.

{format_table(["family", "sort and cumsum", "lpdecide", "speed-up"], rows)}
"""
