"""The encoders that run from their tensors, against transformers' own."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from longwatch.embedder import Embedder
from longwatch.embedder.generic import TransformersModel
from longwatch.embedder.siglip import is_plain_siglip
from longwatch.library.embedding import DEFAULT_EMBEDDING_MODEL
from longwatch.sentences import SentenceEncoder
from tests.library.models import save
from tests.support import scenery

TEXTS = ["a red/blue car.", "</s> <pad>", "größe 你好", "", "long " * 200]


def assert_same_embeddings(name, least_cosine):
    assert is_plain_siglip(name)
    ours, theirs = Embedder(name, "cpu"), TransformersModel(name, torch.device("cpu"))
    images = [Image.fromarray(scenery(seed)) for seed in range(2)]
    with torch.inference_mode():
        expected = torch.cat([theirs.pictures(images), theirs.texts(TEXTS)])
    found = torch.from_numpy(np.concatenate([ours.pictures(images), ours.texts(TEXTS)]))
    assert torch.cosine_similarity(found, expected).min() > least_cosine
    assert ours.scale == pytest.approx(theirs.scale)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_siglip_equals_transformers(tmp_path, monkeypatch, bfloat16):
    monkeypatch.setattr("longwatch.nn.weights.HAS_BFLOAT16_UNITS", bfloat16)
    assert not is_plain_siglip(str(save("Siglip", tmp_path)))  # its tokenizer masks the padding
    settings = json.loads((path := tmp_path / "tokenizer_config.json").read_text())
    path.write_text(json.dumps(settings | {"model_input_names": ["input_ids"]}))
    assert_same_embeddings(str(tmp_path), 0.999 if bfloat16 else 0.99999)


@pytest.mark.weights
def test_real_siglip_equals_transformers_so_that_older_libraries_still_match():
    assert_same_embeddings(DEFAULT_EMBEDDING_MODEL, 0.9995)


@pytest.mark.parametrize("family", ["Bert", "XLMRoberta"])
def test_a_sentence_encoder_equals_transformers(tmp_path, family):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    config = getattr(transformers, f"{family}Config")(vocab_size=9, num_hidden_layers=2, **sizes)
    (network := transformers.AutoModel.from_config(config).eval()).save_pretrained(tmp_path)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate("?!.abc")}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    layers, offsets, mask = SentenceEncoder(str(tmp_path)).states(["a b c a", "c b"])
    expected = network(torch.tensor([[5, 4]]), output_hidden_states=True).hidden_states
    torch.testing.assert_close([each[1:, :2] for each in layers], list(expected))
    assert mask.tolist() == [[1, 1, 1, 1], [1, 1, 0, 0]] and offsets[1, 1].tolist() == [2, 3]


def test_the_default_models_need_no_transformers():
    modules = "embedder sentences tracking.detector llm.smolvlm.model asking.opening"
    imports = ", ".join(f"longwatch.{name}" for name in modules.split())
    code = f"import sys, {imports}; sys.exit('transformers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
