"""Tables too large for a general solver, against one pass of numpy over the same table."""

from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

import lpdecide as lpd
from reports.benchmark.comparisons import generate_problem
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    require_at_least,
    require_at_most,
)
from reports.benchmark.timing import measure_best_times, measure_peak_bytes
from verification.structured import (
    build_binomial_estimation,
    build_binomial_table,
    build_treatment_choice,
)

TITLE = "Large tables"
ORDER = 40
CHUNK_SIZE = 16_000
FAMILY_NAMES = (
    "gaussian_mixtures",
    "dirichlet_noise",
    "heavy_tails",
    "near_identical",
    "separated",
    "sparse_counts",
)


def measure_records(shrink=1):
    """Yield the time and memory on many observations, and then on many classes."""
    for family in FAMILY_NAMES:
        model, task = generate_problem("minimax", family, 5, 10_000_000 // shrink)
        yield _measure_in_passes(family, model, task)
    with TemporaryDirectory() as directory:
        np.save(path := Path(directory, "table.npy"), model.table)
        model = lpd.Model(np.load(path, mmap_mode="r"))
        yield _measure_in_passes(f"{family}, memory-mapped", model, task)
    for name, model, task in _generate_many_class_problems(shrink):
        yield _measure_in_products(name, model, task)


def get_targets(records):
    """Yield the targets for time, threads and memory."""
    tall = [record for record in records if "two_thread_seconds" in record]
    name = f"minimax, 5 classes, {tall[0]['observations']:,} observations"
    yield require_at_most(f"{name}: time on one thread", 7, map(_get_ratio, tall), " passes")
    speedups = [record["seconds"] / record["two_thread_seconds"] for record in tall]
    yield require_at_least(f"{name}: two threads against one", 1.5, speedups)
    yield require_at_most(f"{name}: peak memory over the table's", 1.3, [r["memory"] for r in tall])
    record = records[len(tall)]
    name = f"{record['problem']}, {record['classes']:,} x {record['observations']:,}"
    yield require_at_most(f"{name}: time", 25, [_get_ratio(record)], " products")
    yield require_at_most(f"{name}: peak memory over the table's", 1.5, [record["memory"]])


def render_section(records):
    """Return the two tables."""
    tall_rows, wide_rows = [], []
    for record in records:
        name, memory = record["problem"].replace("_", " "), f"{record['memory']:.2f}x"
        cells = [format_seconds(record[key]) for key in ("unit_seconds", "seconds")]
        cells.append(format_number(_get_ratio(record)))
        if "two_thread_seconds" in record:
            tall_rows.append([name, *cells, format_seconds(record["two_thread_seconds"]), memory])
        else:
            shape = " x ".join(
                f"{record[key]:,}" for key in ("classes", "observations", "decisions")
            )
            wide_rows.append([name, shape, *cells, memory])
    tall_headers = ["family", "one pass", "one thread", "passes", "two threads", "peak memory"]
    wide_headers = ["problem", "classes x observations x decisions", "one product", "lpdecide"]
    return f"""
The first table is minimax with 5 classes and {records[0]["observations"]:,} observations. A pass is
`(loss.T @ chunk).min(0).sum()` over chunks of {CHUNK_SIZE:,} observations, on one thread. Peak
memory is the table plus what Python and numpy allocate, as a multiple of the table, when `alpha`
is not read. It leaves out HiGHS's own memory. Nearly identical classes gain least because their
duals are poorly determined, and separated ones because most observations tie in the second stage.

{format_table(tall_headers, tall_rows)}

In the second table the unit is one product `p @ alpha`, and both sides use one thread. The last
three rows are cases of least gain, in which both the classes and the observations are many.

{format_table([*wide_headers, "products", "peak memory"], wide_rows, 2)}
"""


def _generate_many_class_problems(shrink):
    def scale(size):
        return max(5, size // shrink)

    grid = np.linspace(0, 1, scale(100_000))
    builders = {
        "treatment choice": lambda: build_treatment_choice(scale(100), scale(101)),
        "binomial choice": lambda: (
            build_binomial_table(99, grid),
            np.c_[grid - 0.4, 0.4 - grid].clip(0),
        ),
        "binomial estimation": lambda: build_binomial_estimation(100, scale(2_000)),
    }
    for name, build in builders.items():
        table, loss = build()
        yield name, lpd.Model(table), lpd.Minimax(loss)
    for case in [
        ("minimax", "sparse_counts", 10),
        ("minimax_ordinal_loss", "gaussian_mixtures", 26),
        ("minimax", "dirichlet_noise", 50),
    ]:
        yield ", ".join(case[:2]), *generate_problem(*case, scale(100_000))


def _measure_in_passes(name, model, task):
    table, loss = model.table, 1 - np.eye(len(model.classes))

    def run_pass():
        starts = range(0, table.shape[1], CHUNK_SIZE)
        return sum((loss.T @ table[:, i : i + CHUNK_SIZE]).min(0).sum() for i in starts)

    record = _measure_on_one_thread(name, model, task, run_pass, 3)
    with _limit_threads(2):
        (seconds,), _ = measure_best_times([partial(lpd.solve, model, task)], 3)
    return record | {"two_thread_seconds": seconds}


def _measure_in_products(name, model, task):
    decision_count = len(model.classes) if task.loss is None else task.loss.shape[1]
    alpha = np.full((model.table.shape[1], decision_count), 1 / decision_count)
    record = _measure_on_one_thread(name, model, task, lambda: model.table @ alpha, 1)
    return record | {"decisions": decision_count}


def _measure_on_one_thread(name, model, task, run_unit, repeat_count):
    solve = partial(lpd.solve, model, task)
    with _limit_threads(1):
        (unit_seconds,), _ = measure_best_times([run_unit], 3)
        (seconds,), _ = measure_best_times([solve], repeat_count)
    return {
        "problem": name,
        "classes": len(model.classes),
        "observations": model.table.shape[1],
        "seconds": seconds,
        "unit_seconds": unit_seconds,
        "memory": 1 + measure_peak_bytes(solve) / model.table.nbytes,
    }


@contextmanager
def _limit_threads(thread_count):
    lpd.set_thread_count(thread_count)
    try:
        with threadpool_limits(thread_count):
            yield
    finally:
        lpd.set_thread_count(None)


def _get_ratio(record):
    return record["seconds"] / record["unit_seconds"]
