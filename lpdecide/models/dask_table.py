"""A table backed by a Dask array. Dask is imported only if there is such an array."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Aligned: TypeAlias = NDArray[Any] | range
"""An item for each observation. A range tells a block which observations it holds."""

_T = TypeVar("_T")

_REDUCTION_FAN_IN = 8


def is_dask_array(values: object) -> bool:
    """Return whether `values` is a Dask array, without importing Dask."""
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(values, module.Array)


class DaskTable:
    """A Dask array as (sources, observations). Only the kernels can read it."""

    def __init__(self, array: Any, source_count: int) -> None:
        table = array.reshape(source_count, -1)
        self._array = table if table.numblocks[0] == 1 else table.rechunk((-1, "auto"))
        self.shape: tuple[int, int] = table.shape

    def __len__(self) -> int:
        return self.shape[0]

    def _reject_array_operation(self, *_args: object, **_options: object) -> NoReturn:
        self.raise_not_in_memory("this operation")

    __array__ = __getitem__ = __iter__ = __matmul__ = _reject_array_operation

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        self._reject_array_operation()

    def __repr__(self) -> str:
        return f"DaskTable(shape={self.shape})"

    def raise_not_in_memory(self, purpose: str) -> NoReturn:
        """Raise the TypeError for a `purpose` that needs the whole table at once."""
        from dask.utils import format_bytes

        raise TypeError(
            f"{purpose} needs the whole table in memory, but the model holds a Dask array. If its "
            f"{format_bytes(8 * self.shape[0] * self.shape[1])} fit, build the model from "
            "array.compute()."
        )

    def reduce_blocks(
        self,
        function: Callable[..., _T],
        combine: Callable[[_T, _T], _T],
        aligned: Sequence[Aligned],
    ) -> _T:
        """Call `function` on each block and its part of `aligned`, and combine in a fixed order.

        Results may grow with the observations, so no worker combines more than a few of them.
        """
        from dask.base import persist
        from dask.delayed import delayed

        task, merge = delayed(function, pure=False), delayed(reduce, pure=False)
        parts = [task(block, *(array[span] for array in aligned)) for span, block in self._blocks]
        starts = range(0, len(parts), _REDUCTION_FAN_IN)
        groups = [merge(combine, parts[start : start + _REDUCTION_FAN_IN]) for start in starts]
        # A cluster computes all groups at once, and frees each one when it has been fetched.
        pending = deque(persist(*groups))  # type: ignore[no-untyped-call]
        result: _T = reduce(combine, (pending.popleft().compute() for _ in groups))
        return result

    def take_columns(self, observations: NDArray[Any]) -> NDArray[Any]:
        """Copy some observations, and compute only the blocks that hold them."""
        from dask.delayed import delayed

        distinct, order = np.unique(observations, return_inverse=True)
        parts = delayed([part for _, part in self._select_blocks(distinct)]).compute()
        return np.hstack([np.empty((len(self), 0)), *parts]).take(order, axis=1)

    def select_columns(self, observations: NDArray[Any]) -> "DaskTable":
        """Build the table of the sorted `observations`, without computing it."""
        from dask.array.core import concatenate, from_delayed

        parts = [
            from_delayed(part, (len(self), width), self._array.dtype)  # type: ignore[no-untyped-call]
            for width, part in self._select_blocks(observations)
        ]
        return DaskTable(concatenate(parts, axis=1), len(self))  # type: ignore[no-untyped-call]

    def append_sources(self, rows: NDArray[Any]) -> "DaskTable":
        """Build the table with `rows` as further sources, without computing it."""
        from dask.array.core import concatenate, from_array

        stacked = concatenate([self._array, from_array(rows, (-1, self._array.chunks[1]))])  # type: ignore[no-untyped-call]
        return DaskTable(stacked.rechunk({0: -1}), len(self) + len(rows))

    def _select_blocks(self, observations: NDArray[Any]) -> Iterator[tuple[int, Any]]:
        """Yield the width and the delayed columns of each block that holds some `observations`."""
        from dask.delayed import delayed

        for span, block in self._blocks:
            first, last = observations.searchsorted([span.start, span.stop])
            if first < last:
                offsets = observations[first:last] - span.start
                offsets = offsets.astype(np.min_scalar_type(span.stop - span.start))
                yield len(offsets), delayed(np.take)(block, offsets, axis=1)

    @cached_property
    def _blocks(self) -> list[tuple[slice, Any]]:
        bounds = pairwise(accumulate(self._array.chunks[1], initial=0))
        blocks = zip(bounds, self._array.to_delayed()[0], strict=True)
        return [(slice(start, stop), block) for (start, stop), block in blocks if start < stop]
