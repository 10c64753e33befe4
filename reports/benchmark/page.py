"""The benchmark's page, rendered from the stored records."""

import json
from dataclasses import astuple

from reports.benchmark.formatting import format_table
from reports.benchmark.parts import load_parts

INTRODUCTION = """\
Where a row gives a range, it covers the cases in the sections below, and the target is met only
if all of them meet it. "over" marks a lower bound: the peer was stopped at a timeout. A target
is "not shown" if such a lower bound is too low to decide it.

`python -m reports.benchmark.run` measures everything and writes this page and [its
records](records), with the `dev` extra installed. `--parts` selects [parts](parts) to measure
again, and keeps the other records. The two sides of every ratio come from one run, and only
ratios carry over to another machine."""


def load_measurements(directory):
    """Return the stored environment and records of each part that has been measured."""
    paths = {name: directory / "records" / f"{name}.json" for name in load_parts()}
    return {name: json.loads(path.read_bytes()) for name, path in paths.items() if path.exists()}


def render_page(measurements):
    """Return the Markdown of the whole page."""
    parts = load_parts()
    targets, sections = [], []
    for name, measurement in measurements.items():
        part, records = parts[name], measurement["records"]
        if failure := measurement.get("failure"):
            targets.append((part.TITLE, "runs to completion", failure, "MISSED"))
            continue
        targets += map(astuple, part.get_targets(records))
        sections += [f"## {part.TITLE}", part.render_section(records).strip()]
    table = format_table(["work", "target", "measured", "status"], targets, 4)
    blocks = ["# Benchmark", table, INTRODUCTION, *sections, *_render_environments(measurements)]
    return "\n\n".join(blocks) + "\n"


def _render_environments(measurements):
    """Yield one paragraph, or several if the parts ran on different machines or versions."""
    groups = {}
    for name, measurement in measurements.items():
        environment = measurement["environment"]
        versions = ", ".join(map(" ".join, environment["versions"].items()))
        groups.setdefault(f"{environment['machine']}. Versions: {versions}.", []).append(name)
    yield "## Machine and versions"
    for description, names in groups.items():
        yield description if len(groups) == 1 else f"For `{'`, `'.join(names)}`: {description}"
