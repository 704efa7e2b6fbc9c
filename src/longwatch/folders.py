"""Folders and files that results are written to."""

import itertools
import os
import tempfile
from pathlib import Path

from longwatch.errors import OptionError


def writable_folder(path: str | os.PathLike[str], flag: str) -> Path:
    """Made if need be, and tried now, so that it fails before the work and not after."""
    folder = Path(path).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OptionError(
            f"Cannot write to {folder} ({error.strerror}). Give {flag} another folder."
        ) from error
    return folder


def writable_file(path: str | os.PathLike[str], flag: str, suffixes: tuple[str, ...]) -> Path:
    """The suffix also keeps a slip of the hand from overwriting a video."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in suffixes or file.is_dir():
        raise OptionError(f"{flag} must name a {' or '.join(suffixes)} file, not {path}.")
    writable_folder(file.parent, flag)
    return file


def free_name(folder: Path, stem: str, suffix: str) -> Path:
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := folder / f"{name}{suffix}").exists())
