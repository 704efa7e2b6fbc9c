"""Folders that results are written to."""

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
