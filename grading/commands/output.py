"""Creates a command's output completely or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def create_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` if the block succeeds.

    The block creates a file or a directory there. `path` must be new, or an empty directory.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(".incomplete", f".{path.name}.", path.parent) as directory,
    ):
        temporary_path = Path(directory, path.name)
        yield temporary_path
        if path.is_dir():
            shutil.copymode(path, temporary_path)
            path.rmdir()
        temporary_path.rename(path)
