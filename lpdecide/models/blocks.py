"""Who maps a function over a table's blocks of observations: this thread, a pool, or Dask.

The blocks, and the order in which their results are combined, depend only on the table. A result
therefore has the same bits for any number of threads or workers.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial, reduce
from math import ceil, inf
from numbers import Integral
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from lpdecide._common.blas_threads import limit_blas_threads
from lpdecide.models.dask_table import Aligned, DaskTable

ArrayTable: TypeAlias = NDArray[Any]
Table: TypeAlias = ArrayTable | DaskTable
_T = TypeVar("_T")

BLOCK_ENTRIES = 1_000_000
"""A block takes a few milliseconds, which repays handing it to a thread."""

_MIN_BLOCK_WIDTH = 2048
_MAX_DEFAULT_THREADS = 8  # Further threads only wait for memory and for the interpreter's lock.

_thread_count: int | None = None
# In time.time(), which a cluster's workers share.
_deadline: ContextVar[float] = ContextVar("deadline", default=inf)


def set_thread_count(thread_count: int | None) -> None:
    """Set how many threads read a large table, for the whole process. No result depends on it.

    Parameters
    ----------
    thread_count : int or None
        None restores the default: the environment variable `OMP_NUM_THREADS` if it is a number,
        and otherwise the number of available processors, up to 8.

    Raises
    ------
    ValueError
        If `thread_count` is not a positive integer or None.

    Examples
    --------
    >>> import lpdecide as lpd
    >>> lpd.set_thread_count(1)
    >>> lpd.set_thread_count(None)
    """
    global _thread_count
    is_integer = isinstance(thread_count, Integral) and not isinstance(thread_count, bool)
    if thread_count is not None and not (is_integer and thread_count > 0):
        raise ValueError(
            f"thread_count is {thread_count!r}. Pass a positive integer, or None for the default."
        )
    _thread_count = thread_count


def get_thread_count() -> int:
    """Return the number of threads that a pass may use."""
    if _thread_count is not None:
        return _thread_count
    # joblib and Dask set this in their workers, to prevent oversubscription.
    if (requested := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(requested):
        return int(requested)
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MAX_DEFAULT_THREADS)


def require_in_memory(table: Table, purpose: str) -> ArrayTable:
    """Return `table` as an array, or raise a TypeError that names `purpose`."""
    if isinstance(table, DaskTable):
        table.raise_not_in_memory(purpose)
    return table


@contextmanager
def limit_passes(table: Table, timeout: float) -> Iterator[None]:
    """Raise TimeoutError in any pass after `timeout` seconds, and leave the processors to passes.

    BLAS's threads spin after each product, and would slow the pool down.
    """
    token = _deadline.set(time.time() + timeout)
    try:
        with limit_blas_threads() if _count_blocks(table, len(table), 1) > 1 else nullcontext():
            yield
    finally:
        _deadline.reset(token)


def reduce_blocks(
    function: Callable[..., _T], table: Table, *aligned: Aligned, height: int, width: int = 1
) -> _T:
    """Add up `function(block, *aligned_parts)` over the blocks of `table`, with `add_results`.

    A block suits work on `height` rows, and has at least `width` observations if it can.
    `function` may run in another thread or process, so it must not write to shared arrays.
    """
    if isinstance(table, np.ndarray) and _count_blocks(table, height, width) == 1:
        return function(table, *aligned)
    task = partial(_reduce_array, partial(_run_block, function, _deadline.get(), np.geterr()))
    if isinstance(table, DaskTable):
        return table.reduce_blocks(partial(task, height, width, 1), add_results, aligned)
    return task(height, width, get_thread_count(), table, *aligned)


def add_results(first: _T, second: _T) -> _T:
    """Add numbers and arrays, concatenate lists, and do so for each field of a tuple."""
    if isinstance(first, tuple):
        return tuple(map(add_results, first, second))  # type: ignore[call-overload,return-value]
    return first + second  # type: ignore[operator,no-any-return]


def _count_blocks(table: Table, height: int, min_width: int) -> int:
    width = max(BLOCK_ENTRIES // max(height, 1), _MIN_BLOCK_WIDTH, min_width)
    return max(1, int(table.shape[1]) // width)


def _reduce_array(
    function: Callable[..., _T],
    height: int,
    min_width: int,
    thread_count: int,
    table: ArrayTable,
    *aligned: Aligned,
) -> _T:
    width = ceil(table.shape[1] / _count_blocks(table, height, min_width))
    spans = [slice(start, start + width) for start in range(0, table.shape[1], width)]

    def run(span: slice) -> _T:
        return function(table[:, span], *(array[span] for array in aligned))

    with limit_blas_threads():
        if thread_count == 1:
            return reduce(add_results, map(run, spans))
        from concurrent.futures import ThreadPoolExecutor  # It imports logging, which is slow.

        # A pool that lasts for one pass leaves no thread behind for a forked child to wait on.
        pool = ThreadPoolExecutor(thread_count, "lpdecide")
        try:
            return reduce(add_results, pool.map(run, spans))
        finally:
            pool.shutdown(cancel_futures=True)


def _run_block(
    function: Callable[..., _T], deadline: float, error_state: Any, *arrays: Aligned
) -> _T:
    if time.time() > deadline:
        raise TimeoutError
    with np.errstate(**error_state):
        return function(*arrays)
