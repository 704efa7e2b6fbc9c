"""A GPU is used whenever there is one, so each model must give there what it gives on the CPU."""

import numpy as np
import pytest
import torch
from PIL import Image

from longwatch.llm import load_model
from longwatch.models.detector import Detector
from longwatch.models.embedder import Embedder
from tests.library.models import save, save_detr, save_plain_siglip
from tests.llm.tiny import FAMILIES, footage
from tests.support import scenery
from tests.tuning.adapters import adapted

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ("cuda", "cpu")


@pytest.fixture(autouse=True)
def unrounded_cpu(monkeypatch):
    monkeypatch.setattr("longwatch.nn.weights.Weights.fastest", lambda weights: weights)


@pytest.mark.parametrize("make", [save_plain_siglip, lambda folder: save("CLIP", folder)])
def test_a_library_can_mix_embeddings_from_both(tmp_path, make):
    folder, images = str(make(tmp_path)), [Image.fromarray(scenery(seed)) for seed in range(3)]
    gpu, cpu = (Embedder(folder, device) for device in DEVICES)
    assert gpu.fingerprint == cpu.fingerprint
    np.testing.assert_allclose(gpu.pictures(images), cpu.pictures(images), atol=0.01)
    np.testing.assert_allclose(gpu.texts(["a car", ""]), cpu.texts(["a car", ""]), atol=0.01)


def test_the_detector_finds_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("longwatch.models.detector._LEAST_SCORE", 0)
    save_detr(tmp_path)
    image = Image.fromarray(scenery())
    gpu, cpu = (Detector(str(tmp_path), device).detect(image) for device in DEVICES)
    assert [each.label for each in gpu] == [each.label for each in cpu] != []
    gpu, cpu = ([(each.score, *each.box) for each in found] for found in (gpu, cpu))
    np.testing.assert_allclose(gpu, cpu, atol=0.01)


def assert_same_replies(folder, **options):
    gpu, cpu = (load_model(str(folder), device=device, **options) for device in DEVICES)
    sessions = [model.watch(footage()) for model in (gpu, cpu)]
    logits = (each.logits([5, 6, 7]).float().cpu() for each in sessions)
    assert torch.cosine_similarity(*logits, dim=-1) > 0.98  # a GPU works in bfloat16
    assert len("".join(sessions[0].reply([], "What?", 8))) == 8
    looks = (model.look(footage().pictures[1].image) for model in (gpu, cpu))
    found, expected = (each.likelihoods("Who?", ["a", "b", "c d"]) for each in looks)
    assert found == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_language_model_replies_the_same(tiny_models, family):
    assert_same_replies(tiny_models[family])


@pytest.mark.parametrize("tokens", ["all", "pooled", "connector"])
def test_a_tuned_model_replies_the_same(tiny_models, tmp_path, tokens):
    assert_same_replies(adapted(tiny_models["smolvlm"], tmp_path, tokens))
