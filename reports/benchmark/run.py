"""Measure lpdecide's speed and memory, and write the report. Run it on an idle machine."""

import argparse
import faulthandler
import json
import os
import platform
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import metadata
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

from threadpoolctl import threadpool_info
from tqdm import tqdm

import lpdecide as lpd
from lpdecide._common.atomic_write import write_atomically
from reports.benchmark.page import load_measurements, render_page
from reports.benchmark.parts import load_parts

PACKAGES = ("numpy", "scipy", "highspy", "cvxpy", "clarabel")
PART_TIMEOUT_SECONDS = 600


def describe_environment():
    """Return a description of the machine, and the versions of lpdecide and of every peer."""
    cpu_info = Path("/proc/cpuinfo")
    lines = cpu_info.read_text().splitlines() if cpu_info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    peers = {name for part in load_parts().values() for name in getattr(part, "PACKAGES", ())}
    versions = {name: metadata.version(name) for name in [*PACKAGES, *sorted(peers)]}
    return {
        "machine": (
            f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores, "
            f"{platform.system()}, {blas['internal_api']} with {blas['num_threads']} threads"
        ),
        "versions": {"lpdecide": lpd.__version__, **versions, "Python": platform.python_version()},
    }


def measure_part(name, shrink, timeout):
    """Return the environment and the records of the part `name`, or its "failure"."""
    try:
        # A new process, so that no part inherits another's heap, thread pools or HiGHS scheduler.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(_collect_records, name, shrink, timeout).result()
    except Exception as error:  # The other parts must still run.
        traceback.print_exc()
        is_killed = isinstance(error, BrokenProcessPool)
        failure = f"crashed, or took over {timeout:g} s" if is_killed else type(error).__name__
        return {"environment": describe_environment(), "records": [], "failure": failure}


def _collect_records(name, shrink, timeout):
    # This timer also ends native code that never returns to the interpreter.
    faulthandler.dump_traceback_later(timeout, exit=True)
    records = list(tqdm(load_parts()[name].measure_records(shrink), name, disable=None))
    return {"environment": describe_environment(), "records": records}


def write_page(output_directory):
    """Write the page and its figures from the records in `output_directory`."""
    measurements, parts = load_measurements(output_directory), load_parts()
    with write_atomically(output_directory / "README.md") as file:
        file.write(render_page(measurements).encode())
    for name, measurement in measurements.items():
        if hasattr(parts[name], "plot_figure") and "failure" not in measurement:
            with write_atomically(output_directory / f"{name}.png") as file:
                parts[name].plot_figure(measurement["records"]).savefig(file, format="png", dpi=110)


def main(arguments=None):
    """Run the command line. Return 1 if a part failed, and otherwise 0."""
    available = list(load_parts())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--parts",
        default=",".join(available),
        help="the parts to measure (default: %(default)s); an empty value only renders the page",
    )
    parser.add_argument("--shrink", type=int, default=1, help="divide the problem sizes by this")
    parser.add_argument("--output", type=Path, default=Path(__file__).parent, help="a directory")
    parser.add_argument(
        "--timeout", type=float, default=PART_TIMEOUT_SECONDS, help="for each part, in seconds"
    )
    options = parser.parse_args(arguments)
    names = [name for name in options.parts.split(",") if name]
    if unknown := [name for name in names if name not in available]:
        parser.error(f"--parts has the unknown names {unknown}, expected some of {available}.")
    (options.output / "records").mkdir(parents=True, exist_ok=True)
    has_failed = False
    for name in names:
        start = perf_counter()
        measurement = measure_part(name, options.shrink, options.timeout)
        has_failed |= "failure" in measurement
        with write_atomically(options.output / "records" / f"{name}.json") as file:
            file.write(json.dumps(measurement, indent=1).encode() + b"\n")
        print(f"{name}: {perf_counter() - start:.0f} s", file=sys.stderr)
    write_page(options.output)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
