"""Sequential tests: column generation against the full LP in linprog, and its growth."""

from functools import partial
from math import comb

import numpy as np
from scipy.optimize import linprog

from lpdecide import Model, Sequential, formulate, solve
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    get_speedup,
    require_at_least,
    require_at_most,
)
from reports.benchmark.timing import measure_best_times, measure_peak_bytes, measure_with_timeout

TITLE = "Sequential tests"
ORDER = 70

SHORT, LONG = "Kiefer-Weiss, 0.2 against 0.3", "Kiefer-Weiss, 0.45 against 0.55"
LINPROG_METHODS = ("highs-ds", "highs-ipm")
TIMEOUT_SECONDS = 10


def build_bernoulli_model(*rates):
    """Return the model of one trial with each of the success `rates`."""
    return Model([[1 - rate, rate] for rate in rates])


def iterate_cases():
    """Yield the name, model, error limits and horizon of each problem."""
    yield SHORT, build_bernoulli_model(0.2, 0.3, 0.245), {0: 0.05, 1: 0.05}, 539
    yield LONG, build_bernoulli_model(0.45, 0.55, 0.5), {0: 0.0005, 1: 0.0005}, 1699
    yield (
        "101 success rates",
        build_bernoulli_model(*np.linspace(0, 1, 101)),
        {20: 0.05, 30: 0.1},
        400,
    )
    table = [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5], [1 / 3] * 3]
    yield "3 hypotheses, 3 symbols", Model(table), {0: 0.05, 1: 0.02, 2: 0.1}, 100


def measure_linprog(model, task):
    """Time linprog's faster method on the full LP, which is built beforehand."""
    arguments = formulate(model, task).to_linprog()
    record = {"peer_seconds": TIMEOUT_SECONDS, "peer_value": None}
    for method in LINPROG_METHODS:
        outcome = measure_with_timeout(
            partial(run_linprog, arguments, method), record["peer_seconds"]
        )
        if outcome is not None and outcome[1] is not None:
            record = {"peer_seconds": outcome[0], "peer_value": outcome[1]}
    return record


def run_linprog(arguments, method):
    """Return linprog's optimum, or None if it finds none."""
    return linprog(**arguments, method=method).fun


def measure_records(shrink=1):
    """Yield one record for each problem."""
    for name, model, limits, horizon in iterate_cases():
        if shrink > 1:
            # Any horizon can satisfy limits that a guess satisfies.
            limits, horizon = dict.fromkeys(limits, 1 - 1 / len(limits)), horizon // shrink + 1
        task = Sequential(limits, horizon)
        call = partial(solve, model, task)
        (seconds,), (result,) = measure_best_times([call], 2)
        yield {
            "problem": name,
            "horizon": horizon,
            "states": comb(horizon + model.table.shape[1], horizon),
            "value": result.value,
            "passes": result.stats.pass_count,
            "seconds": seconds,
            "peak_bytes": measure_peak_bytes(call),
        } | (measure_linprog(model, task) if name == SHORT else {})


def get_targets(records):
    """Yield the targets on speed and on growth."""
    short, long = (next(r for r in records if r["problem"] == name) for name in (SHORT, LONG))
    yield require_at_least(
        f"`Sequential` at a horizon of {short['horizon']:,}, against the full LP in linprog",
        10,
        [get_speedup(short)],
        is_lower_bound=[short["peer_value"] is None],
    )
    growth = f"`Sequential`, a horizon of {long['horizon']:,} against {short['horizon']:,}"
    yield require_at_most(f"{growth}: time", 15, [long["seconds"] / short["seconds"]])
    sizes = [record["peak_bytes"] / record["states"] for record in (short, long)]
    yield require_at_most(f"{growth}: memory per state", 1, [sizes[1] / sizes[0]])


def render_section(records):
    """Return the section's Markdown."""
    rows = [
        [
            record["problem"],
            *(f"{record[key]:,}" for key in ("horizon", "states", "passes")),
            f"{record['value']:.4f}",
            format_seconds(record["seconds"]),
            format_number(record["peak_bytes"] / record["states"]),
        ]
        for record in records
    ]
    headers = ["problem", "horizon", "states", "passes", "value", "lpdecide", "bytes per state"]
    short = next(record for record in records if "peer_seconds" in record)
    peer_time = format_seconds(short["peer_seconds"])
    outcome = (
        f"Neither method of linprog solves the first problem's full LP within {peer_time}."
        if short["peer_value"] is None
        else f"The faster method of linprog takes {peer_time} on the first problem's full LP, not "
        f"counting its construction, and gives {short['peer_value']:.4f}."
    )
    return f"""
Each problem minimises the largest expected sample size. The times include the certificate, and a
pass is one backward induction over all the states.

{format_table(headers, rows)}

{outcome}
"""
