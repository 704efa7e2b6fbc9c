"""The encoders that run from their tensors, against transformers' own."""

import string
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers

from longwatch.models import DETECTOR, EMBEDDING_MODEL, QUESTION_ENCODER, READER, load
from longwatch.models.detector import Detector
from longwatch.models.embedder import Embedder
from longwatch.models.embedder.generic import TransformersModel
from longwatch.models.embedder.siglip import is_plain_siglip
from longwatch.models.hub import fetch_model
from longwatch.models.reader import Reader
from longwatch.models.sentences import SentenceEncoder
from longwatch.models.tokenizing import SparingTokenizer
from longwatch.nn.detr import Detr
from longwatch.nn.resnet import HAS_INT8, Int8ResNet
from tests.library.models import save, save_detr, save_plain_siglip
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
    assert not is_plain_siglip(str(save("Siglip", tmp_path / "masks its padding")))
    assert_same_embeddings(
        str(save_plain_siglip(tmp_path / "plain")), 0.999 if bfloat16 else 0.99999
    )


@pytest.mark.weights
def test_real_siglip_equals_transformers_so_that_older_libraries_still_match():
    assert_same_embeddings(EMBEDDING_MODEL, 0.9995)


@pytest.mark.parametrize("family", ["Bert", "XLMRoberta", "MPNet"])
def test_a_sentence_encoder_equals_transformers(tmp_path, family):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    config = getattr(transformers, f"{family}Config")(vocab_size=9, num_hidden_layers=2, **sizes)
    (network := transformers.AutoModel.from_config(config).eval()).save_pretrained(tmp_path)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate("?!.abc")}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    encoder = SentenceEncoder(str(tmp_path))
    _, states = encoder.states(encoder.tokenizer.encode(["a " * 60, "c b " * 25]))
    expected = network(torch.tensor([[5, 4] * 25])).last_hidden_state[0]
    torch.testing.assert_close(states, expected)


@pytest.mark.weights
def test_the_reader_answers_or_declines():
    question, passages = "Who built it?", ["It rained.", "The bridge was built by Brunel in 1864."]
    silent, told = (load(Reader, READER).read(question, each) for each in passages)
    assert told.answer() == "Brunel" and silent.log_odds < 0 < told.log_odds


@torch.no_grad()
def test_detr_equals_transformers(tmp_path, monkeypatch):
    monkeypatch.setattr("longwatch.nn.weights.HAS_BFLOAT16_UNITS", False)
    network = save_detr(tmp_path)
    pixels = torch.randn(70, 130, 3)
    expected = network(pixels.permute(2, 0, 1)[None])
    found = Detr.load(tmp_path, network.config.to_dict(), torch.device("cpu"))(pixels)
    torch.testing.assert_close(found, (expected.logits[0], expected.pred_boxes[0]))


def test_the_default_models_need_no_transformers():
    modules = "models.embedder models.sentences models.detector llm.smolvlm.model asking.opening"
    imports = ", ".join(f"longwatch.{name}" for name in modules.split())
    code = f"import sys, {imports}; sys.exit('transformers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.weights
@pytest.mark.skipif(not HAS_INT8, reason="needs an x86 processor")
@torch.inference_mode()
def test_the_default_detector_in_8_bits_is_near_to_floats():
    rounded, exact = (Detector(DETECTOR, "cpu", exact) for exact in (False, True))
    assert isinstance(rounded._detr.backbone, Int8ResNet), "Run `make precomputed`."
    image = exact._pixels(Image.fromarray(scenery()))[None].permute(0, 3, 1, 2)
    features = (each._detr.backbone(image).flatten().float() for each in (rounded, exact))
    assert torch.cosine_similarity(*features, dim=0) > 0.9
    first, _, again = map(rounded._detr.backbone, (image, image[..., :64, :96], image))
    assert torch.equal(first, again), "Each shape has its own layout of the same weights."


@pytest.mark.weights
def test_a_tokenizer_of_only_the_pieces_at_hand_gives_the_same_tokens():
    path = fetch_model(QUESTION_ENCODER) / "tokenizer.json"
    whole = Tokenizer.from_file(str(path))
    whole.encode_special_tokens = True
    texts = [
        "Is there a giraffe?",
        "猫和狗哪个先出现",
        "<s> <mask>",
        "",
        "a\u00a0b ﬁ 𓀀𓀁x▁y",
        "so " * 200,
        *(f"Q{a}{b}Q" for a in string.ascii_lowercase for b in string.ascii_lowercase),
        *(f"Q{chr(code)}Q" for code in range(0x6100, 0x7B00)),  # Python hashes these as those
    ]
    expected = [(each.ids, each.offsets) for each in map(whole.encode, texts)]
    assert SparingTokenizer(path, 128).encode(texts) == expected
