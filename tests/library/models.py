"""Models for tests: some that know only colours, and tiny random ones of real classes."""

import json
import re

import cv2
import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from scipy import ndimage
from tokenizers import Tokenizer, models, pre_tokenizers

from longwatch.models.detector import Detection

COLOURS = {"red": (250, 20, 20), "green": (10, 240, 10), "blue": (10, 10, 250)}
COLOURS |= {"yellow": (250, 250, 10), "white": (250, 250, 250)}


class ColourEmbedder:
    """Like a real one, it hardly notices what covers little of a picture."""

    scale = 20.0

    def __init__(self, name, device=None):
        self.name = self.fingerprint = name

    def pictures(self, images):
        def vector(image):
            pixels = np.asarray(image, int)
            shares = [(abs(pixels - rgb).max(axis=2) < 40).mean() for rgb in COLOURS.values()]
            return [1, 0, *np.multiply(shares, 10)]

        return _unit([vector(image) for image in images])

    def texts(self, texts):
        named = ([name in text for name in COLOURS] for text in texts)
        return _unit([[0, 0, *each] if any(each) else [0.5, 1, *each] for each in named])


class ColourDetector:
    """Every patch of one of the colours is a person."""

    labels = ("person",)

    def __init__(self, name, device=None):
        pass

    def detect(self, image):
        pixels, colours = np.asarray(image), np.array([*COLOURS.values()], float)
        masks = (mask for rgb in colours if (mask := cv2.inRange(pixels, rgb - 39, rgb + 39)).any())
        return [
            Detection("person", 0.99, np.divide([x.start, y.start, x.stop, y.stop], image.size * 2))
            for mask in masks
            for y, x in ndimage.find_objects(ndimage.label(mask)[0])
            if np.count_nonzero(mask[y, x]) > 100
        ]


def _unit(rows):
    rows = np.array(rows, np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def save(family, folder, seed=0):
    alphabet = ["</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({char: index for index, char in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="</s>"
    ).save_pretrained(folder)
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    tower["num_attention_heads"] = 2
    ids = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    config = getattr(transformers, f"{family}Config")(
        text_config=tower | ids | {"vocab_size": len(alphabet), "max_position_embeddings": 32},
        vision_config=tower | {"image_size": 32, "patch_size": 8},
        projection_dim=16,
    )
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    size = {"height": 32, "width": 32}
    sizes = (
        {"size": {"shortest_edge": 32}, "crop_size": size} if family == "CLIP" else {"size": size}
    )
    getattr(transformers, f"{family}ImageProcessorPil")(**sizes).save_pretrained(folder)
    return folder


def save_plain_siglip(folder):
    settings = json.loads((path := save("Siglip", folder) / "tokenizer_config.json").read_text())
    path.write_text(json.dumps(settings | {"model_input_names": ["input_ids"]}))
    return folder


def _as_published(name):
    """From the name of a tensor in transformers' ResNet to its name in timm's, which DETR has."""
    renamings = {
        "embedder.embedder.convolution": "conv1",
        "embedder.embedder.normalization": "bn1",
        "shortcut.convolution": "downsample.0",
        "shortcut.normalization": "downsample.1",
        r"layer\.(\d)\.convolution": lambda found: f"conv{int(found[1]) + 1}",
        r"layer\.(\d)\.normalization": lambda found: f"bn{int(found[1]) + 1}",
        r"encoder\.stages\.(\d)\.layers": lambda found: f"layer{int(found[1]) + 1}",
    }
    for old, new in renamings.items():
        name = re.sub(old, new, name)
    return name


@torch.no_grad()
def save_detr(folder):
    """Returns the network that it saved."""
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(
        embedding_size=4, hidden_sizes=[8, 16, 16, 32], depths=[1, 2, 1, 1], out_features=["stage4"]
    )
    sizes = {"layers": 2, "ffn_dim": 24, "attention_heads": 2}
    sizes = {f"{part}_{name}": n for name, n in sizes.items() for part in ("encoder", "decoder")}
    labels = dict(enumerate(["person", "car", "dog"]))
    config = transformers.DetrConfig(
        backbone_config=backbone, d_model=16, num_queries=5, id2label=labels, **sizes
    )
    network = transformers.DetrForObjectDetection(config).eval()
    for name, tensor in network.state_dict().items():
        is_scale = name.endswith(("norm.weight", "normalization.weight", "running_var"))
        tensor.uniform_(*((0.5, 1.5) if is_scale else (-0.4, 0.4)))
    network.save_pretrained(folder)
    saved = load_file(path := folder / "model.safetensors")
    save_file({_as_published(name): each.clone() for name, each in saved.items()}, path)
    return network
