"""The other Python interfaces: against their plain peers, and at ten times the size."""

import subprocess
import sys
from compileall import compile_dir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import lpdecide as lpd
from reports.benchmark.comparisons import SEED, generate_problem
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    get_speedup,
    require_at_most,
)
from reports.benchmark.timing import measure_best_times, measure_peak_bytes

TITLE = "Every interface at ten times the size"
ORDER = 90
PACKAGES = ("polars",)


def measure_records(shrink=1):
    """Yield the comparisons with peers, and then the growth of each interface."""
    yield from _compare_with_peers(1_000_000 // shrink)
    size = 100_000 // shrink
    with TemporaryDirectory() as small_directory, TemporaryDirectory() as large_directory:
        small, large = _build_calls(small_directory, size), _build_calls(large_directory, 10 * size)
        for name in small:
            calls = [small[name], large[name]]
            seconds, _ = measure_best_times(calls, 2)
            peaks = list(map(measure_peak_bytes, calls))
            yield {"interface": name, "size": size, "seconds": seconds, "bytes": peaks}


def get_targets(records):
    """Yield the target of each comparison with a peer."""
    for record in records:
        if "peer" in record:
            description = f"{record['work']}: time over {record['peer']}"
            yield require_at_most(description, record["target"], [1 / get_speedup(record)])


def render_section(records):
    """Return the table of growth."""
    records = [record for record in records if "interface" in record]
    rows = [
        [
            record["interface"],
            *map(format_seconds, record["seconds"]),
            *(f"{format_number(record[key][1] / record[key][0])}x" for key in ("seconds", "bytes")),
        ]
        for record in records
    ]
    size = records[0]["size"]
    return f"""
The size is the number of observations, samples or rows. The last two columns give the growth. The
imports in the table of targets are timed as whole processes, with Python's start-up.

{format_table(["interface", f"at {size:,}", f"at {10 * size:,}", "time", "memory"], rows)}
"""


def _compare_with_peers(size):
    rng = np.random.default_rng(SEED)
    for table_size in (441, size):
        result = lpd.solve(*generate_problem("minimax", "dirichlet_noise", 5, table_size))
        indices, decisions = rng.integers(table_size, size=size), result.alpha.argmax(axis=1)
        calls = [
            partial(result.strategy.decide, indices, 0),
            partial(decisions.__getitem__, indices),
        ]
        work = f"`decide`, {size:,} observations from a table of {table_size:,}"
        yield _compare_calls(work, "indexing", 3, calls, 30)
    compile_dir(Path(lpd.__file__).parent, quiet=1)  # An installed package is compiled too.
    for statement in ("import lpdecide", "from lpdecide import Minimax, Model, solve"):
        calls = [partial(_run_python, statement), partial(_run_python, "import numpy")]
        yield _compare_calls(f"`{statement}`", "`import numpy`", 1.5, calls, 9)


def _compare_calls(work, peer, target, calls, repeat_count):
    (seconds, peer_seconds), _ = measure_best_times(calls, repeat_count)
    times = {"seconds": seconds, "peer_seconds": peer_seconds}
    return {"work": work, "peer": peer, "target": target} | times


def _build_calls(directory, size):
    rng = np.random.default_rng(SEED)
    model, task = generate_problem("minimax", "gaussian_mixtures", 5, size)
    two_class_model, _ = generate_problem("minimax", "gaussian_mixtures", 2, size)
    small_model, _ = generate_problem("minimax", "gaussian_mixtures", 5, size // 10)
    strategy = lpd.solve(model, task).strategy
    strategy_path, table_path = Path(directory, "strategy.lpd"), Path(directory, "table.csv")
    pl.DataFrame(model.table.T, list("ABCDE")).with_row_index("cell").write_csv(table_path)
    labels = rng.integers(2, size=size)
    scores = rng.normal(labels)
    return {
        "`Model`": partial(lpd.Model, model.table),
        "`Model.from_samples`": partial(lpd.Model.from_samples, scores, labels),
        "`solve`": partial(lpd.solve, model, task),
        "`check`": partial(lpd.check, model, task, strategy.alpha),
        "`compare`, by sifting": partial(lpd.compare, model, [task, lpd.Wald(0.05)], ["sifting"]),
        "`frontier`, two classes": partial(lpd.frontier, two_class_model),
        "`formulate`, a tenth of the size": lambda: lpd.formulate(small_model, task).to_linprog(),
        "`Strategy.decide`": partial(strategy.decide, rng.integers(size, size=size), 0),
        "`Strategy.save`": partial(strategy.save, strategy_path),
        "`Strategy.load`": partial(lpd.Strategy.load, strategy_path),
        "`fit_rule`": partial(lpd.fit_rule, scores, labels, task),
        "`read_table`": partial(lpd.read_table, table_path),
    }


def _run_python(statement):
    subprocess.run([sys.executable, "-c", statement], check=True, capture_output=True)
