"""Map-reduce kernels over a likelihood table.

A table is (sources, observations), of any real type: an array, a memory map or a `DaskTable`. A
source is a class, or a class under one intervention. A loss is (sources, decisions); an infinite
entry forbids that decision wherever that source has mass. Each kernel makes one pass and never
copies the table. `blocks` hands out blocks of observations, and a kernel reads its block in chunks
that fit the cache.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lpdecide._common.validation import FloatArray, IndexArray
from lpdecide.models.blocks import BLOCK_ENTRIES, ArrayTable, add_results, reduce_blocks
from lpdecide.models.blocks import Table as Table
from lpdecide.models.dask_table import DaskTable

HashArray: TypeAlias = NDArray[np.uint64]
_T = TypeVar("_T")

MAX_GROUPS_FOR_BLAS = 24
"""Up to this many groups, a matrix product sums columns faster than bincount."""

MAX_GATHERED_ENTRIES = 250_000_000
"""The most entries that are copied out of a Dask table at once: 2 GB."""

_CHUNK_ENTRIES = 125_000  # Shorter operations make threads wait for the interpreter's lock.
_MIN_CHUNK_WIDTH = 256
_MIN_SOURCES_TO_SELECT = 32
_MAX_ROWS_FOR_VECTOR_PRODUCTS = 8
_MIN_WIDTH_FOR_ROW_LOOP = 2048
_INFINITY_BITS = np.float64(np.inf).view(np.uint64)
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio


def iterate_chunks(
    table: ArrayTable, height: int = 1, sources: IndexArray | None = None
) -> Iterator[tuple[slice, FloatArray]]:
    """Yield slices of observations and their float64 columns, sized for work on `height` rows."""
    rows = slice(None) if sources is None else sources
    source_count = len(table if sources is None else sources)
    width = max(_MIN_CHUNK_WIDTH, _CHUNK_ENTRIES // max(source_count, height))
    for start in range(0, table.shape[1], width):
        span = slice(start, start + width)
        yield span, np.asarray(table[rows, span], dtype=np.float64)


def sum_chunks(
    function: Callable[..., _T],
    table: Table,
    *aligned: NDArray[Any],
    height: int = 1,
    sources: IndexArray | None = None,
) -> _T:
    """Add up `function` over the chunks, each with the same observations of every `aligned` array.

    Lists are concatenated, and tuples are added field by field. `table` must not be empty.
    """

    def sum_block(block: ArrayTable, *parts: NDArray[Any]) -> _T:
        chunks = iterate_chunks(block, height, sources)
        results = (function(chunk, *(part[span] for part in parts)) for span, chunk in chunks)
        return reduce(add_results, results)

    source_count = len(table if sources is None else sources)
    return reduce_blocks(sum_block, table, *aligned, height=max(source_count, height))


def map_chunks(
    function: Callable[..., _T],
    table: Table,
    *aligned: NDArray[Any],
    height: int = 1,
    sources: IndexArray | None = None,
) -> list[_T]:
    """Like `sum_chunks`, but list the results."""
    if not table.shape[1]:
        return []
    return sum_chunks(
        lambda *arrays: [function(*arrays)], table, *aligned, height=height, sources=sources
    )


def map_costs(
    function: Callable[..., _T], table: Table, loss: FloatArray, *aligned: NDArray[Any]
) -> list[_T]:
    """Like `map_chunks`, but pass the cost of each decision: (decisions, chunk)."""
    sources = _select_sources(loss)
    compute = prepare_costs(loss if sources is None else loss[sources])

    def apply(chunk: FloatArray, *parts: NDArray[Any]) -> _T:
        return function(compute(chunk), *parts)

    return map_chunks(apply, table, *aligned, height=loss.shape[1], sources=sources)


def iterate_costs(table: ArrayTable, loss: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
    """Yield slices of observations and the cost of each decision on them: (decisions, slice)."""
    compute = prepare_costs(loss)
    for span, chunk in iterate_chunks(table, loss.shape[1]):
        yield span, compute(chunk)


def compute_costs(table: FloatArray, loss: FloatArray) -> FloatArray:
    """Compute the cost of each decision on a small table: (decisions, observations)."""
    return prepare_costs(loss)(table)


def find_best_decisions(table: Table, loss: FloatArray) -> IndexArray:
    """Find the first decision of minimum cost for each observation."""
    return np.concatenate(map_costs(compute_argmin, table, loss))


def compute_argmin(costs: FloatArray) -> IndexArray:
    """Compute `costs.argmin(axis=0)`, in the smallest integer type."""
    last = len(costs) - 1
    dtype = np.min_scalar_type(last)
    if costs.shape[1] < _MIN_CHUNK_WIDTH:
        return np.asarray(costs.argmin(axis=0), dtype)
    # argmin transposes the array, which takes several times as long as these reductions.
    countdown = np.arange(last, -1, -1, dtype=dtype)[:, None]
    return np.asarray(last - ((costs == costs.min(axis=0)) * countdown).max(axis=0))


def take_columns(
    table: Table, observations: IndexArray, sources: IndexArray | None = None
) -> FloatArray:
    """Copy some observations, for all sources or for `sources`."""
    if isinstance(table, DaskTable):
        if len(table) * len(observations) > MAX_GATHERED_ENTRIES:
            table.raise_not_in_memory(f"a working set of {len(observations):,} observations")
        columns = table.take_columns(observations)[slice(None) if sources is None else sources]
    elif sources is None or len(sources) == len(table):
        if table.flags.c_contiguous:
            columns = table.take(observations, axis=1)
        elif table.strides[1] == table.itemsize and len(observations) >= _MIN_CHUNK_WIDTH:
            # On a view, take copies the whole array first, and indexing reads across the rows.
            columns = np.array([row.take(observations) for row in table])
        else:
            columns = table[:, observations]
    else:
        columns = table[sources[:, None], observations]
    return np.asarray(columns, dtype=np.float64)


def select_columns(table: Table, observations: IndexArray) -> Table:
    """Like `take_columns`, for sorted observations, but leave a large selection with Dask."""
    if isinstance(table, DaskTable) and len(table) * len(observations) > BLOCK_ENTRIES:
        return table.select_columns(observations)
    return take_columns(table, observations)


def prepare_column_access(table: Table, observations: IndexArray) -> tuple[Table, IndexArray]:
    """Return a table from which many small takes are cheap, and the `observations` in it."""
    if isinstance(table, DaskTable):  # Each take would compute the Dask chunks again.
        return take_columns(table, observations), np.arange(len(observations))
    return table, observations


def append_sources(table: Table, rows: NDArray[Any]) -> Table:
    """Build the table with `rows` as further sources."""
    return table.append_sources(rows) if isinstance(table, DaskTable) else np.vstack([table, rows])


def load_table(table: Table) -> FloatArray:
    """Return all of a table that is small enough to be a working set."""
    if isinstance(table, DaskTable):
        return take_columns(table, np.arange(table.shape[1]))
    return np.asarray(table, dtype=np.float64)


def compute_masses(table: Table) -> FloatArray:
    """Sum each observation's probabilities over the sources."""
    return np.concatenate(map_chunks(np.ones(len(table)).__matmul__, table))


def subtract_row_minima(loss: FloatArray) -> FloatArray:
    """Shift each source's minimum loss to 0, which changes no observation's best decision."""
    minima = loss.min(axis=1, keepdims=True)
    return np.asarray(loss - np.where(minima < np.inf, minima, 0.0))


def compute_bayes_risk(table: Table, loss: FloatArray) -> float:
    """Compute the minimum total loss of any strategy."""
    return float(sum(map_costs(lambda costs: costs.min(axis=0).sum(), table, loss)))


def compute_confusion(table: Table, alpha: FloatArray) -> FloatArray:
    """Compute the confusion matrix (sources, decisions) of `alpha` (observations, decisions)."""
    return np.asarray(sum_chunks(np.matmul, table, alpha, height=alpha.shape[1]))


def aggregate_columns(table: Table, groups: IndexArray, group_count: int) -> FloatArray:
    """Sum the observations of each group: (sources, group_count)."""
    if isinstance(table, DaskTable):  # The groups are sent to the workers.
        groups = groups.astype(np.min_scalar_type(group_count), copy=False)
    # Each block returns all the sums, so it must be much wider than they are.
    aggregate = partial(aggregate_block, group_count)
    return reduce_blocks(aggregate, table, groups, height=len(table), width=8 * group_count)


def aggregate_block(group_count: int, block: ArrayTable, groups: IndexArray) -> FloatArray:
    """Sum the observations of each group in one block or chunk: (sources, group_count)."""
    sums = np.zeros((len(block), group_count))
    if group_count <= MAX_GROUPS_FOR_BLAS:
        indices = np.arange(group_count, dtype=np.uint8)[:, None]
        for span, chunk in iterate_chunks(block, group_count):
            sums += sum_weighted_columns(chunk, (groups[span] == indices).view(np.uint8))
        return sums
    # Long chunks would accumulate rounding errors, and short ones spend their time on `sums`.
    width = max(1 << 16, 8 * group_count)
    for start in range(0, block.shape[1], width):
        _add_by_group(sums, block[:, start : start + width], groups[start : start + width])
    return sums


def sum_weighted_columns(chunk: FloatArray, weights: NDArray[Any]) -> FloatArray:
    """Compute `chunk @ weights.T`, where `weights` is (sums, chunk)."""
    weights = np.asarray(weights, dtype=np.float64)
    is_small = max(len(chunk), len(weights)) <= _MAX_ROWS_FOR_VECTOR_PRODUCTS
    if is_small and chunk.shape[1] >= _MIN_WIDTH_FOR_ROW_LOOP:
        # For so small a result, matmul is slower and holds the interpreter's lock.
        return np.array([np.dot(weights, row) for row in chunk])
    return np.asarray(chunk @ weights.T)


def hash_columns(array: FloatArray | HashArray) -> HashArray:
    """Hash the bits of each column of a two-dimensional array."""
    hashes = np.zeros(array.shape[1], np.uint64)
    factors = np.full(len(array), HASH_MULTIPLIER).cumprod()
    height = max(1, _CHUNK_ENTRIES // max(array.shape[1], 1))
    for start in range(0, len(array), height):
        bits = (array[start : start + height] + 0).view(np.uint64)  # -0.0 + 0 is 0.0
        bits ^= bits >> np.uint64(32)
        bits *= HASH_MULTIPLIER
        bits ^= bits >> np.uint64(29)
        hashes += factors[start : start + height] @ bits
    return hashes


def prepare_costs(loss: FloatArray) -> Callable[[FloatArray], FloatArray]:
    """Build the function that maps a chunk to its costs (decisions, chunk)."""
    if (sources := _select_sources(loss)) is not None:
        compute_selected = prepare_costs(loss[sources])
        return lambda chunk: compute_selected(chunk[sources])
    if loss.max() < np.inf:
        return loss.T.__matmul__
    is_forbidden = np.isinf(loss.T)
    finite, forbidden = np.where(is_forbidden, 0.0, loss.T), is_forbidden.astype(np.float64)

    def compute(chunk: FloatArray) -> FloatArray:
        costs: FloatArray = finite @ chunk
        # Adding 0 or infinity, made from their bits, is faster than a masked assignment.
        costs += ((forbidden @ chunk > 0) * _INFINITY_BITS).view(np.float64)
        return costs

    return compute


def _select_sources(loss: FloatArray) -> IndexArray | None:
    """Return the sources that have a loss, if they are few enough to be worth gathering."""
    if len(loss) < _MIN_SOURCES_TO_SELECT:
        return None
    sources = np.flatnonzero(loss.any(axis=1))
    return sources if 0 < len(sources) <= len(loss) // 4 else None


def _add_by_group(sums: FloatArray, chunk: ArrayTable, groups: IndexArray) -> None:
    is_boundary = groups[1:] != groups[:-1]
    if len(groups) > 1024 and 16 * np.count_nonzero(is_boundary) < len(groups):
        # bincount stalls where neighbours share a group, so those are summed first.
        starts = np.flatnonzero(np.append(True, is_boundary))
        groups, chunk = groups[starts], np.add.reduceat(chunk, starts, axis=1, dtype=np.float64)
    groups, group_count = groups.astype(np.intp, copy=False), sums.shape[1]
    if len(groups) >= _MIN_WIDTH_FOR_ROW_LOOP:
        for total, row in zip(sums, chunk, strict=True):
            total += np.bincount(groups, row, group_count)
        return
    height = _CHUNK_ENTRIES // len(groups)
    for start in range(0, len(chunk), height):
        rows = chunk[start : start + height]
        cells = groups + group_count * np.arange(len(rows))[:, None]
        np.add.at(sums[start : start + height].ravel(), cells.ravel(), rows.ravel())
