"""Atomic file writes: a temporary file is renamed over the target."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

# pathlib is slow to import, and a solve that saves nothing does not need it.
if TYPE_CHECKING:
    from pathlib import Path

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only if the block ends without an exception.

    An existing file keeps its permissions, and a symbolic link stays a link.
    """
    from pathlib import Path

    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device has no contents to protect, and must not be replaced by a file.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    _validate_writable(target, os.fspath(path))
    temporary_path = target.with_name(f".lpdecide-{os.urandom(8).hex()}.tmp")
    try:
        with temporary_path.open("xb") as file:
            if target.exists():
                temporary_path.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
        # The caller may have closed `file`, as a text wrapper does, so it is reopened for the sync.
        with temporary_path.open("ab") as file:
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _validate_writable(target: "Path", provided_path: str) -> None:
    if not target.parent.is_dir():
        reason = f"The directory {target.parent} does not exist. Create it first"
        raise FileNotFoundError(errno.ENOENT, reason, provided_path)
    # Renaming over a file ignores the file's own write protection.
    for path in (target.parent, target):
        if path.exists() and not os.access(path, os.W_OK):
            reason = f"There is no permission to write to {path}. Choose another path"
            raise PermissionError(errno.EACCES, reason, provided_path)
