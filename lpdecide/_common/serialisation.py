"""Saving, loading and pickling through one versioned format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import Any, BinaryIO, ClassVar, Self

from lpdecide._common.archive import Archive as Archive
from lpdecide._common.archive import Arrays as Arrays
from lpdecide._common.archive import Fields as Fields
from lpdecide._common.archive import read_archive, read_header, write_archive
from lpdecide._common.atomic_write import PathLike, write_atomically


class Saveable:
    """Base class of the objects that are saved, loaded and pickled as an `Archive`.

    A subclass defines `_to_archive`, `_from_archive` and two constants: `ARCHIVE_KIND`, the kind in
    the header, and `PUBLIC_NAME`, such as "lpdecide:Strategy". A pickle refers to the class only by
    that name, so it stays readable when modules move.
    """

    ARCHIVE_KIND: ClassVar[str]
    PUBLIC_NAME: ClassVar[str]

    def save(self, path: PathLike) -> None:
        """Write the object to a file. A failed write leaves an existing file unchanged.

        Parameters
        ----------
        path : str or path-like
            The file to write. No suffix is added.

        Raises
        ------
        TypeError
            If a name is not a str, int, float, bool, None or a tuple of these.
        """
        archive = self._to_archive()
        with write_atomically(path) as file:
            write_archive(file, self.ARCHIVE_KIND, archive)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the object that `save` wrote. No code in the file is run.

        Parameters
        ----------
        path : str or path-like
            The file to read.

        Returns
        -------
        Self
            An exact copy of the saved object.

        Raises
        ------
        ValueError
            If the file is damaged, inconsistent, of another kind or from a newer lpdecide.
        """
        with _open_binary(path) as file:
            archive = read_archive(file, path, cls.ARCHIVE_KIND)
        with _report_inconsistency(path, cls.ARCHIVE_KIND):
            return cls._from_archive(archive.fields, archive.arrays)

    @classmethod
    def from_bytes(cls, data: bytes, objects: Sequence[object] = ()) -> Self:
        """Read the object from the contents of a saved file. Pickles call this method by name.

        Parameters
        ----------
        data : bytes
            The contents of the file.
        objects : sequence, optional
            The values that a pickle stores beside `data`, because the format cannot hold them.

        Returns
        -------
        Self
            An exact copy of the saved object.
        """
        archive = read_archive(BytesIO(data), "data", cls.ARCHIVE_KIND, objects)
        with _report_inconsistency("data", cls.ARCHIVE_KIND):
            return cls._from_archive(archive.fields, archive.arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        buffer = BytesIO()
        objects: list[object] = []
        write_archive(buffer, self.ARCHIVE_KIND, self._to_pickled_archive(), objects)
        is_subclass = "PUBLIC_NAME" not in vars(type(self))
        load = self.from_bytes if is_subclass else _NamedFunction(f"{self.PUBLIC_NAME}.from_bytes")
        return load, (buffer.getvalue(), tuple(objects))

    def _to_archive(self) -> Archive:
        raise NotImplementedError

    def _to_pickled_archive(self) -> Archive:
        """Return the contents of a pickle, whose fields may hold any picklable value."""
        return self._to_archive()

    @classmethod
    def _from_archive(cls, fields: Fields, arrays: Arrays) -> Self:
        """Validate and build the object. A LookupError, TypeError or ValueError names the file."""
        raise NotImplementedError


def _open_binary(path: PathLike) -> BinaryIO:
    from pathlib import Path  # It is slow to import, and a solve does not need it.

    return Path(path).open("rb")


def read_archive_kind(path: PathLike) -> str:
    """Return the kind of object that is saved at `path`, such as "strategy" or "rule"."""
    with _open_binary(path) as file:
        return str(read_header(file, path, "strategy")[1].get("kind"))


@dataclass(frozen=True)
class _NamedFunction:
    """A function that is pickled as its public name, with no reference to this module."""

    name: str

    def __call__(self, *arguments: object) -> object:
        resolve_name, names = self.__reduce__()
        return resolve_name(*names)(*arguments)

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        from pkgutil import resolve_name

        return resolve_name, (self.name,)


@contextmanager
def _report_inconsistency(origin: object, kind: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        reason = f"it has no {error}." if isinstance(error, KeyError) else error
        raise ValueError(f"{origin} is inconsistent, so save the {kind} again: {reason}") from error
