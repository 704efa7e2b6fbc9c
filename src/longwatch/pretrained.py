"""Load pretrained models: safetensors only, and with errors that name a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from longwatch.errors import LongwatchError, ModelError, first_line, is_out_of_memory


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' progress bars and notes, which are about files that no user can mend."""
    from transformers.utils import logging  # it takes seconds to import, and SmolVLM2 needs none

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn a failure to load the model `name` into a `ModelError`."""
    try:
        yield
    except Exception as error:  # each file format's library has errors of its own
        if isinstance(error, LongwatchError) or is_out_of_memory(error):
            raise
        raise ModelError(
            f"{name} could not be loaded ({type(error).__name__}: {first_line(error)}). Check "
            "that it is the right kind of model, and that its files are complete."
        ) from error


def load_network(
    kind: Any, name: str, folder: Path, device: torch.device, dtype: torch.dtype = torch.float32
) -> Any:
    """The default is float32 on every device, so that different machines' results can be mixed."""
    network, report = kind.from_pretrained(
        folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise ModelError(f"The weights of {name} lack {missing[0]}. Download it again.")
    return network.to(device).eval()
