"""A CLIP-like model: pictures and texts as unit vectors in one space."""

import itertools
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from torch import Tensor, nn

from longwatch.errors import ModelError
from longwatch.hub import fetch, fetch_model
from longwatch.nn.devices import choose_device
from longwatch.nn.products import HAS_WIDE_PRODUCTS, linear
from longwatch.pretrained import load_network, loading, quietly

_BATCH = 8
_FEW_ROWS = 80  # with so few, as in one query, MKL is a quarter faster with the weights on the left


class _CpuLinear(nn.Linear):
    """Shares the weights of `layer`, and multiplies by them in the fastest way for this CPU."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer.in_features, layer.out_features, device="meta")
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, x: Tensor) -> Tensor:
        if HAS_WIDE_PRODUCTS or x.shape[:-1].numel() > _FEW_ROWS:
            return linear(x, self.weight, self.bias)
        out = (self.weight @ x.flatten(0, -2).T).T.reshape(*x.shape[:-1], -1)
        return out.contiguous() if self.bias is None else out.contiguous() + self.bias


class Embedder:
    """A loaded model. `scale` is what it multiplies a cosine by to get a logit."""

    def __init__(self, name: str, device: str | None = None) -> None:
        self.name, target = name, choose_device(device)
        self._prepare_lock = threading.Lock()  # a tokenizer refuses a second thread
        with loading(name), quietly():
            config = transformers.AutoConfig.from_pretrained(fetch(name, "config.json"))
            kind = transformers.MODEL_MAPPING.get(type(config), None)
            if not (hasattr(kind, "get_text_features") and hasattr(kind, "get_image_features")):
                raise ModelError(
                    f"{name} is a {config.model_type} model, which does not embed both pictures "
                    "and text. Name one like CLIP or SigLIP."
                )
            folder = fetch_model(name)
            self._network = load_network(transformers.AutoModel, name, folder, target)
            self._processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            self._max_tokens = config.text_config.max_position_embeddings
            self._max_tokens = min(self._max_tokens, self._tokenizer.model_max_length)
            self.scale = float(self._network.logit_scale.detach().exp())
        if target.type == "cpu":
            for path, layer in list(self._network.named_modules()):
                if type(layer) is nn.Linear:
                    self._network.set_submodule(path, _CpuLinear(layer))

    def pictures(self, images: Iterable[Image.Image]) -> np.ndarray:
        """[N, width] float32. Only a few of `images` are held at a time."""
        return self._embed(images, self._pixels, self._network.get_image_features)

    def texts(self, texts: Iterable[str]) -> np.ndarray:
        return self._embed(texts, self._tokens, self._network.get_text_features)

    def _pixels(self, images: list[Image.Image]) -> Any:
        if getattr(self._processor, "do_center_crop", False):  # it would cut a frame's sides off
            images = [image.resize((min(image.size),) * 2) for image in images]
        return self._processor(
            images=images, input_data_format="channels_last", return_tensors="pt"
        )

    def _tokens(self, texts: list[str]) -> Any:
        return self._tokenizer(
            [text.encode(errors="replace").decode().lower() for text in texts],
            padding="max_length",  # SigLIP reads the last position, so it needs all of them
            truncation=True,
            max_length=self._max_tokens,
            split_special_tokens=True,
            return_tensors="pt",
        )

    @torch.inference_mode()
    def _embed(
        self, items: Iterable[Any], prepare: Callable[[list[Any]], Any], run: Callable[..., Any]
    ) -> np.ndarray:
        rest, parts = iter(items), []
        while batch := list(itertools.islice(rest, _BATCH)):
            with self._prepare_lock:
                inputs = prepare(batch)
            parts.append(run(**inputs.to(self._network.device)).pooler_output.cpu())
        return nn.functional.normalize(torch.cat(parts), dim=-1).numpy()
