"""The topics of the benchmark. Every module here is discovered and run as one part.

A part defines:

TITLE : str
    The heading of its section.
ORDER : int
    Sections are sorted by this number.
measure_records(shrink=1) -> Iterable[dict]
    Runs the measurements, with the problem sizes divided by `shrink`, and yields JSON records.
get_targets(records) -> Iterable[Target]
    Its rows of the table at the top of the page.
render_section(records) -> str
    The Markdown of its section, without the heading.
PACKAGES : tuple of str, optional
    Further distributions whose versions are recorded.
plot_figure(records) -> Figure, optional
    A figure that is saved as `<part name>.png`.

Only `measure_records` runs lpdecide or a peer: the other functions read the records alone.
"""

import importlib
import pkgutil


def load_parts():
    """Return the part modules by name, in the order of their sections."""
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    parts = {name: importlib.import_module(f"{__name__}.{name}") for name in names}
    return dict(sorted(parts.items(), key=lambda item: item[1].ORDER))
