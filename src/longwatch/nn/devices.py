"""Choosing where a model runs."""

import torch

from longwatch.errors import OptionError


def choose_device(name: str | None = None) -> torch.device:
    """The named device if it is present; with no name, the best there is."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps"] if torch.backends.mps.is_available() else []
    present += ["cpu"]
    wanted = (name or "auto").strip().lower()
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(wanted, wanted)
    if wanted not in present:
        choices = " or ".join(present)
        raise OptionError(f"There is no device {name!r} here. Give --device {choices}.")
    return torch.device(wanted)
