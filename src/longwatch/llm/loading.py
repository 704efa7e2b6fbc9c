"""Find which family a named model belongs to, and load it with that family's class."""

import json
import os
from pathlib import Path
from typing import Any, Unpack

from longwatch.errors import ModelError, OptionError
from longwatch.files import AnyPath
from longwatch.hub import fetch, fetch_model
from longwatch.llm.interface import Model
from longwatch.llm.options import ModelKeywords, ModelOptions

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"

_TIME_ADAPTER_NAME = "time-adapter"  # the default model, with its adapter on for every question
_FAMILIES = {
    "smolvlm": "SmolVLM2",
    "qwen2_5_vl": "Qwen2.5-VL",
    "qwen3_vl": "Qwen3-VL",
    "qwen3_vl_moe": "Qwen3-VL",
    "qwen3_5": "Qwen3.5",
    "qwen3_5_moe": "Qwen3.5",
}


def load_model(name: AnyPath | None = None, **options: Unpack[ModelKeywords]) -> Model:
    """A model by its Hub name, its folder (one from `tune` too), or its name at `base_url`."""
    name, settings = None if name is None else os.fspath(name), ModelOptions(**options)
    if settings.base_url is not None:
        from longwatch.llm.server import ServerModel

        if settings.positions:
            raise OptionError("--positions cannot be chosen on a server. Leave it out.")
        _refuse_smolvlm_options(settings, "a server")
        return ServerModel(name, settings.base_url, settings.timeout_s)

    from longwatch.llm.smolvlm.adapter import TIME_ADAPTER, AdapterSettings
    from longwatch.nn.devices import choose_device
    from longwatch.pretrained import loading

    name, device = name or DEFAULT_MODEL, choose_device(settings.device)
    base, adapter = name, None
    named = TIME_ADAPTER if name == _TIME_ADAPTER_NAME else Path(name).expanduser()
    if tuned := AdapterSettings.read(named):
        base, adapter = tuned.base, named
    is_default = name == DEFAULT_MODEL and not (settings.exact or settings.positions)
    time_adapter = TIME_ADAPTER if is_default else None
    config = _read_config(base, fetch(base, "config.json"))  # before gigabytes are downloaded
    if config["model_type"] != "smolvlm":
        _refuse_smolvlm_options(settings, _FAMILIES[config["model_type"]])
    folder = fetch_model(base)
    with loading(name):
        if config["model_type"] == "smolvlm":
            from longwatch.llm.smolvlm.model import SmolVLM

            return SmolVLM(name, folder, config, device, settings, adapter, time_adapter)
        from longwatch.llm.qwen import Qwen

        return Qwen(name, folder, device, settings.positions)


def _read_config(name: str, folder: Path) -> dict[str, Any]:
    try:
        config = dict(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"{name} has no readable config.json, so it is not a model.") from error
    if config.get("model_type") not in _FAMILIES:
        families = ", ".join(dict.fromkeys(_FAMILIES.values()))
        raise ModelError(
            f"{name} is a {config.get('model_type')} model. longwatch runs {families} itself; "
            "serve any other and give --base-url."
        )
    return config


def _refuse_smolvlm_options(settings: ModelOptions, family: str) -> None:
    for option in ("reuse", "drop", "int8"):
        if getattr(settings, option):
            raise OptionError(f"--{option} is for SmolVLM2, not {family}. Leave it out.")
