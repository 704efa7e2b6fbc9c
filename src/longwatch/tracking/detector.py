"""An object detector from transformers, such as DETR or RT-DETR."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file

from longwatch.hub import fetch_model
from longwatch.nn.devices import choose_device
from longwatch.pretrained import load_network, loading, quietly

_LEAST_SCORE = 0.5
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
# From the names in DETR's published checkpoints to those of transformers' own modules.
_RENAMES: list[tuple[str, Any]] = [
    (r"conv_encoder\.model\.(conv|bn)1", r"model.embedder.embedder.\1"),
    (r"conv_encoder\.model\.layer(\d)", lambda m: f"model.encoder.stages.{int(m[1]) - 1}.layers"),
    (r"\.(conv|bn)(\d)", lambda m: f".layer.{int(m[2]) - 1}.{m[1]}"),
    (r"downsample\.0", "shortcut.conv"),
    (r"downsample\.1", "shortcut.bn"),
    (r"\.conv\.", ".convolution."),
    (r"\.bn\.", ".normalization."),
    (r"out_proj", "o_proj"),
    (r"\.fc(\d)", r".mlp.fc\1"),
]


@dataclass(frozen=True, eq=False)
class Detection:
    label: str
    score: float
    box: np.ndarray  # as fractions of the picture


class Detector:
    def __init__(self, name: str, device: str | None = None) -> None:
        folder, target = fetch_model(name), choose_device(device)
        with loading(name), quietly():
            config = json.loads((folder / "config.json").read_bytes())
            self._is_detr = config["model_type"] == "detr"
            if self._is_detr and config.get("backbone") in _RESNET_DEPTHS:
                self._network = _detr_without_timm(folder, config).to(target).eval()
            else:
                kind = transformers.AutoModelForObjectDetection
                self._network = load_network(kind, name, folder, target)
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")

    @torch.inference_mode()
    def detect(self, image: Image.Image) -> list[Detection]:
        """DETR takes the picture at the size that it is given. Other models have one size."""
        inputs = self._processor(images=[image], do_resize=not self._is_detr, return_tensors="pt")
        outputs = self._network(**inputs.to(self._network.device))
        (found,) = self._processor.post_process_object_detection(outputs, _LEAST_SCORE, [(1, 1)])
        names, columns = self._network.config.id2label, ("labels", "scores", "boxes")
        return [
            Detection(names[label].lower(), score, np.array(box))
            for label, score, box in zip(*(found[each].tolist() for each in columns), strict=True)
        ]


def _detr_without_timm(folder: Path, config: dict[str, Any]) -> Any:
    """The checkpoint asks for timm's ResNet, which needs torchvision. Transformers' is the same."""
    backbone = transformers.ResNetConfig(
        depths=_RESNET_DEPTHS[config["backbone"]], out_features=["stage4"]
    )
    settings = {key: value for key, value in config.items() if "backbone" not in key}
    with torch.device("meta"):
        network = transformers.DetrForObjectDetection(
            transformers.DetrConfig(**settings, backbone_config=backbone)
        )
    weights = {}
    for key, tensor in load_file(folder / "model.safetensors").items():
        for pattern, replacement in _RENAMES:
            key = re.sub(pattern, replacement, key)
        if not key.endswith("num_batches_tracked"):
            weights[key] = tensor
    network.load_state_dict(weights, assign=True)
    return network
