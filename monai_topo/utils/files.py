"""Writing files so that a failure leaves nothing half done."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def written_together(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a temporary folder, and once the block has succeeded, move ``names`` from it into ``folder`` in order.

    Old files of those names go first, so an interruption never leaves old and new ones side by side.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        yield Path(temporary)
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
