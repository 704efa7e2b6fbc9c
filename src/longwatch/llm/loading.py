"""Find which family a named model belongs to, and load it with that family's class."""

import json
import os
from pathlib import Path
from typing import Any, Unpack

from longwatch.common.files import AnyPath
from longwatch.errors import ModelError, OptionError
from longwatch.llm.interface import Model
from longwatch.llm.options import check_model_options
from longwatch.models import LANGUAGE_MODEL, load
from longwatch.models.hub import fetch, fetch_model
from longwatch.options import ModelKeywords, only, refuse_unknown

TIME_ADAPTER_NAME = "time-adapter"  # the default model with its time adapter, whatever the options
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
    refuse_unknown(ModelKeywords, options)
    check_model_options(options)
    name = None if name is None else os.fspath(name)
    if (base_url := options.get("base_url")) is not None:
        from longwatch.llm.server import ServerModel

        if options.get("positions"):
            raise OptionError("--positions cannot be chosen on a server. Leave it out.")
        _refuse_smolvlm_options(options, "a server")
        send_key = bool(options.get("send_key_over_http"))
        return ServerModel(name, base_url, options.get("timeout_s"), send_key)
    given = {key: value for key, value in options.items() if value is not None}
    return load(
        _local_model, name or LANGUAGE_MODEL, **only(ModelKeywords, {"device": None} | given)
    )


def _local_model(name: str, **options: Unpack[ModelKeywords]) -> Model:
    from longwatch.llm.smolvlm.adapter import AdapterSettings
    from longwatch.nn.devices import choose_device

    device, base, adapter = choose_device(options.get("device")), name, None
    is_timed = name == LANGUAGE_MODEL and not (options.get("exact") or options.get("positions"))
    if name == TIME_ADAPTER_NAME:
        base, is_timed = LANGUAGE_MODEL, True
    elif tuned := AdapterSettings.read(folder := Path(name).expanduser()):
        base, adapter = tuned.base, folder
    config = _read_config(base, fetch(base, "config.json"))  # before gigabytes are downloaded
    if config["model_type"] == "smolvlm":
        from longwatch.llm.smolvlm.model import SmolVLM

        return SmolVLM(name, fetch_model(base), config, device, options, adapter, is_timed)
    from longwatch.llm.qwen import Qwen

    _refuse_smolvlm_options(options, _FAMILIES[config["model_type"]])
    return Qwen(name, fetch_model(base), device, options.get("positions"))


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


def _refuse_smolvlm_options(settings: ModelKeywords, family: str) -> None:
    for option in ("reuse", "drop", "int8"):
        if settings.get(option):
            raise OptionError(f"--{option} is for SmolVLM2, not {family}. Leave it out.")
