"""SigLIP and SigLIP 2 from their tensors. Importing transformers takes longer than a search."""

import json
import string
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from longwatch.models.hub import fetch, fetch_model
from longwatch.nn.products import linear
from longwatch.nn.siglip import Encoder
from longwatch.nn.weights import Weights

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def is_plain_siglip(name: str) -> bool:
    """As Google's are: of one resolution and activation, with no mask over the text's padding."""
    config = _read(fetch(name, "config.json") / "config.json")
    if config.get("model_type") != "siglip":
        return False
    if not ((folder := fetch_model(name)) / "tokenizer.json").exists():
        return False
    activations = {
        config.get(f"{part}_config", {}).get("hidden_act") for part in ("text", "vision")
    }
    inputs = _read(folder / "tokenizer_config.json").get("model_input_names")
    processing = _read(folder / "preprocessor_config.json")
    return (
        activations <= {None, "gelu_pytorch_tanh"}
        and inputs == ["input_ids"]
        and all(processing.get(f"do_{step}", True) for step in ("resize", "rescale", "normalize"))
    )


class Siglip:
    def __init__(self, name: str, device: torch.device) -> None:
        folder = fetch_model(name)
        config, self._device = _read(folder / "config.json"), device
        weights = Weights.load(folder, device, torch.float32)
        self.scale, self.fingerprint = float(weights["logit_scale"].exp()), weights.fingerprint()
        # Rounding the text tower would pay only after some six texts, and take 170 MB.
        self._vision, self._text = (
            Encoder(own.under(f"{part}_model"), config.get(f"{part}_config", {}), heads=12)
            for part, own in (("vision", weights.fastest()), ("text", weights.smallest()))
        )
        self._processing = _read(folder / "preprocessor_config.json")

        settings = _read(folder / "tokenizer_config.json")
        self._drops_punctuation = settings["tokenizer_class"] == "SiglipTokenizer"
        self._tokenizer = tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.encode_special_tokens = True
        # The text's embedding is read from the last position, so it needs all of them.
        tokenizer.enable_truncation(length := len(self._text.positions))
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id(settings["pad_token"]))

    def pictures(self, images: list[Image.Image]) -> Tensor:
        encoder, processing = self._vision, self._processing
        size = processing["size"]["width"], processing["size"]["height"]
        resized = (each.convert("RGB").resize(size, processing["resample"]) for each in images)
        pixels = np.stack([np.asarray(each) for each in resized])
        scaled = pixels * processing.get("rescale_factor", 1 / 255)
        values = (scaled - processing["image_mean"]) / processing["image_std"]
        x = encoder.embed_patches(torch.from_numpy(values).float().to(self._device))
        x = encoder.norm("post_layernorm", encoder.through_layers(x))

        # One learnt query gathers each picture's patches.
        head = encoder.weights.under("head")
        matrices, biases = (
            head[f"attention.in_proj_{part}"].chunk(3) for part in ("weight", "bias")
        )
        sources = head["probe"].expand(len(x), -1, -1), x, x
        q, k, v = map(encoder.by_head, map(linear, sources, matrices, biases))
        mixed = F.scaled_dot_product_attention(q, k, v).flatten(1)
        return encoder.with_mlp("head", "layernorm", head.linear("attention.out_proj", mixed))

    def texts(self, texts: list[str]) -> Tensor:
        if self._drops_punctuation:
            texts = [text.translate(_NO_PUNCTUATION) for text in texts]
        encoder = self._text
        tokens = torch.tensor([self._tokenizer.encode(text).ids for text in texts])
        x = encoder.weights["embeddings.token_embedding.weight"][tokens] + encoder.positions
        last = encoder.through_layers(x, wanted=slice(-1, None))[:, 0]
        return encoder.weights.linear("head", encoder.norm("final_layer_norm", last))


def _read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes())
