"""Writing files so that a failure leaves nothing half done."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def _scratch_in(folder: Path) -> TemporaryDirectory[str]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return TemporaryDirectory(prefix=".partial-", dir=folder)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from error


def require_writable(folder: Path) -> None:
    """Create the folder, and fail now rather than after the work."""
    _scratch_in(folder).cleanup()


@contextmanager
def written_together(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a temporary folder, and once the block has succeeded, move ``names`` from it into ``folder`` in order.

    Old files of those names go first, so an interruption never leaves old and new ones side by side.
    """
    with _scratch_in(folder) as temporary:
        try:
            yield Path(temporary)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) and not error.filename:
                error.filename = str(folder)
            raise
        for name in names[1:]:
            (folder / name).unlink(missing_ok=True)
        for name in names:
            Path(temporary, name).replace(folder / name)


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same name, and move it to ``path`` once the block has succeeded."""
    path = Path(path)
    with written_together(path.parent, [path.name]) as folder:
        yield folder / path.name


def require_free(outputs: Iterable[Path], inputs: Sequence[Path], overwrite: bool) -> None:
    """Raise if writing ``outputs`` would replace an input or, without ``overwrite``, any file."""
    for path in filter(Path.exists, outputs):
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise ValueError(f"{path} is an input too. Choose another --out.")
        if not overwrite:
            raise FileExistsError(f"{path} exists already. Choose another --out, or pass --overwrite.")
