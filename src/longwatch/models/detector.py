"""An object detector: DETR, or another that transformers has, such as RT-DETR."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from longwatch.models.hub import fetch_model
from longwatch.models.precomputed import Precomputed
from longwatch.models.through_transformers import load_network, quietly
from longwatch.nn.detr import Detr
from longwatch.nn.devices import choose_device

_LEAST_SCORE = 0.5
_REMEMBERED = 512  # pictures: an alert looks at a visit again and again while it goes on
_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])  # ImageNet's

_Found = Iterable[tuple[int, float, list[float]]]


@dataclass(frozen=True, eq=False)
class Detection:
    label: str
    score: float
    box: np.ndarray  # as fractions of the picture


class Detector:
    def __init__(self, name: str, device: str | None = None, exact: bool = False) -> None:
        folder, self._device = fetch_model(name), choose_device(device)
        config = json.loads((folder / "config.json").read_bytes())
        self._names, self._is_detr = config["id2label"], config["model_type"] == "detr"
        self.labels = {name.lower() for name in self._names.values()}
        self._latest: dict[object, list[tuple[int, float, list[float]]]] = {}
        self._detr = Detr.load(folder, config, self._device)
        if self._detr is None:
            self._load_other(name, folder)
        elif not exact and (ranges := self.ranges().shipped()) is not None:
            self._detr.use_int8(ranges)

    def ranges(self, pictures: Iterable[Image.Image] = ()) -> Precomputed:
        """Of its backbone's activations. They take typical pictures, so only ours are used."""
        detr = self._detr
        assert detr is not None

        def compute() -> np.ndarray:
            images = (self._pixels(each)[None].permute(0, 3, 1, 2) for each in pictures)
            return np.max([*map(detr.backbone.ranges, images)], axis=0)

        return Precomputed("detector_ranges", detr.fingerprint, compute)

    @torch.inference_mode()
    def detect(self, image: Image.Image) -> list[Detection]:
        """DETR takes the picture at the size that it is given. Other models have one size."""
        key = image.size, hashlib.sha256(image.tobytes()).digest()
        if (found := self._latest.get(key)) is None:
            found = [*(self._by_detr(self._detr, image) if self._detr else self._by_other(image))]
            self._latest = dict([*self._latest.items(), (key, found)][-_REMEMBERED:])
        return [Detection(self._names[str(n)].lower(), s, np.array(box)) for n, s, box in found]

    def _pixels(self, image: Image.Image) -> torch.Tensor:
        pixels = torch.from_numpy(np.array(image.convert("RGB"))).to(self._device)
        return (pixels / 255 - _MEAN.to(self._device)) / _DEVIATION.to(self._device)

    def _by_detr(self, detr: Detr, image: Image.Image) -> _Found:
        logits, boxes = detr(self._pixels(image))
        scores, labels = logits.softmax(1)[:, :-1].max(1)  # the last class is "nothing"
        middles, sizes = boxes.chunk(2, dim=1)
        corners = torch.cat([middles - sizes / 2, middles + sizes / 2], 1)
        return zip(
            *(x[scores > _LEAST_SCORE].tolist() for x in (labels, scores, corners)), strict=True
        )

    def _load_other(self, name: str, folder: Path) -> None:
        import transformers

        with quietly():
            kind = transformers.AutoModelForObjectDetection
            self._network = load_network(kind, name, folder, self._device)
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")

    def _by_other(self, image: Image.Image) -> _Found:
        inputs = self._processor(images=[image], do_resize=not self._is_detr, return_tensors="pt")
        outputs = self._network(**inputs.to(self._device))
        (found,) = self._processor.post_process_object_detection(outputs, _LEAST_SCORE, [(1, 1)])
        return zip(*(found[each].tolist() for each in ("labels", "scores", "boxes")), strict=True)
