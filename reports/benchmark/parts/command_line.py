"""Whole commands on CSV files of a million rows, against a process that only reads the file."""

import subprocess
import sys
from compileall import compile_dir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit

import lpdecide
from reports.benchmark.formatting import (
    format_number,
    format_seconds,
    format_table,
    require_at_most,
)
from reports.benchmark.timing import measure_best_times

TITLE = "The command line"
ORDER = 80
PACKAGES = ("pandas", "polars")

# The description, the input file and the arguments. `decide` uses the rule that `fit` saves.
COMMANDS = [
    ("`solve`, a table of 2 classes", "table2.csv", "solve table2.csv --json"),
    ("`solve`, a table of 5 classes", "table5.csv", "solve table5.csv --json"),
    ("`solve --samples`", "samples.csv", "solve samples.csv --samples --json"),
    ("`fit`", "scores.csv", "fit scores.csv --task precision --minimum 0.9 --save rule.npz"),
    ("`decide`, with a rule", "scores.csv", "decide rule.npz scores.csv -o decisions.csv"),
]


def write_inputs(directory, row_count):
    rng = np.random.default_rng(0)
    grid = np.linspace(-6, 10, row_count)
    for class_count in (2, 5):
        densities = [np.exp(-((grid - mean) ** 2) / 2) for mean in range(class_count)]
        columns = {name: row / row.sum() for name, row in zip("ABCDE", densities, strict=False)}
        table = pl.DataFrame(columns).with_row_index("cell")
        table.write_csv(directory / f"table{class_count}.csv")
    codes = rng.integers(2, size=row_count)
    labels = pl.Series(["healthy", "faulty"]).gather(codes)
    samples = {"weight": rng.normal(codes), "length": rng.normal(-codes), "class": labels}
    pl.DataFrame(samples).write_csv(directory / "samples.csv")
    scores = {"score": expit(2 * rng.normal(2 * codes - 1.0)), "label": codes}
    pl.DataFrame(scores).write_csv(directory / "scores.csv")


def run_python(directory, *arguments):
    subprocess.run([sys.executable, *arguments], cwd=directory, check=True, capture_output=True)


def measure_records(shrink=1):
    row_count = 1_000_000 // shrink
    compile_dir(Path(lpdecide.__file__).parent, quiet=1)  # as an installation does
    with TemporaryDirectory() as directory:
        write_inputs(Path(directory), row_count)
        for description, file, arguments in COMMANDS:
            calls = [
                partial(run_python, directory, "-m", "lpdecide", *arguments.split()),
                partial(run_python, directory, "-c", f"import pandas; pandas.read_csv({file!r})"),
            ]
            (seconds, peer_seconds), _ = measure_best_times(calls, 3 if shrink == 1 else 1)
            yield {
                "command": description,
                "rows": row_count,
                "seconds": seconds,
                "peer_seconds": peer_seconds,
            }


def get_targets(records):
    ratios = [record["seconds"] / record["peer_seconds"] for record in records]
    yield require_at_most("The command line, in multiples of `pandas.read_csv`", 2, ratios)


def render_section(records):
    rows = [
        [
            record["command"],
            *map(format_seconds, (record["seconds"], record["peer_seconds"])),
            f"{format_number(record['seconds'] / record['peer_seconds'])}x",
        ]
        for record in records
    ]
    return f"""
Each file has {records[0]["rows"]:,} rows. Both times are those of a whole process, with its
imports. lpdecide reads the file, computes the answer and writes it, while pandas only reads it.

{format_table(["command", "lpdecide", "`pandas.read_csv`", "ratio"], rows)}
"""
