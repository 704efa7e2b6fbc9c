"""Model files from a folder or the Hugging Face Hub."""

from contextlib import suppress
from pathlib import Path

from longwatch.errors import ModelError


def fetch(name: str, *patterns: str, optional: tuple[str, ...] = ()) -> Path:
    """The folder `name`; or the Hub repository's files that match, downloaded once.

    `optional` patterns are fetched with the others, but a repository need not have them.
    """
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    from huggingface_hub import snapshot_download

    with suppress(Exception):  # a model that is here already needs no network
        folder = Path(snapshot_download(name, allow_patterns=list(patterns), local_files_only=True))
        if all(any(folder.glob(pattern)) for pattern in patterns):
            return folder
    try:
        return Path(snapshot_download(name, allow_patterns=[*patterns, *optional]))
    except Exception as error:  # the client raises its own errors, its HTTP library's and the OS's
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise ModelError(
            f"The model {name!r} is not a folder here, and could not be fetched from the Hugging "
            f"Face Hub ({cause}). Check the name and the network, run `hf auth login` if it is "
            "gated, or give --model a folder that holds it."
        ) from error
