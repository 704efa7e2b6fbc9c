import gc

import pytest
from hypothesis import HealthCheck, settings

from longwatch.asking.calibration import Calibration
from longwatch.library.meanings import embedded
from tests.asking.scripted import Agreeable, MarkedTagger
from tests.support import scenery, with_square, write
from tests.synonyms import SynonymReader, embed_synonyms

pytest_plugins = ["tests.llm.chat_server"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or else each collection walks through all of torch and transformers


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LONGWATCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def marked_questions(request, monkeypatch):
    """Unless a test runs real weights, its questions carry their own tags, and no fit is used."""
    if not request.node.get_closest_marker("weights"):
        monkeypatch.setattr("longwatch.asking.planning.tagger.load_tagger", MarkedTagger)
        monkeypatch.setattr("longwatch.asking.calibration.fitted", Calibration)
        monkeypatch.setattr("longwatch.asking.searching.load_model", lambda **_: Agreeable())


@pytest.fixture(autouse=True)
def synonyms(request, monkeypatch):
    """Unless a test runs real weights, meanings come from a short list of synonyms."""
    if not request.node.get_closest_marker("weights"):
        monkeypatch.setattr("longwatch.library.meanings.embed", embed_synonyms)
        monkeypatch.setattr("longwatch.models.reader.Reader", SynonymReader)
    embedded.cache_clear()


@pytest.fixture(scope="session")
def visits(tmp_path_factory):
    """30 s of a still scene, with a small red square at 8–8.5 s and a large blue at 20–21 s."""
    stage = scenery()
    pictures = [stage] * 300
    pictures[80:85] = [with_square(stage, 40, 40, 20)] * 5
    pictures[200:210] = [with_square(stage, 200, 80, 70, (10, 10, 250))] * 10
    return write(tmp_path_factory.mktemp("videos") / "visits.mp4", pictures, fps=10)


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    """Folders of tiny random models of the real classes, by family."""
    from tests.llm import tiny

    root = tmp_path_factory.mktemp("models")
    return {family: tiny.save(family, root / family) for family in tiny.FAMILIES}


@pytest.fixture
def colours(monkeypatch):
    """Every embedding model and detector knows colours and nothing else."""
    from tests.library.models import ColourDetector, ColourEmbedder

    monkeypatch.setattr("longwatch.models.detector.Detector", ColourDetector)
    monkeypatch.setattr("longwatch.models.embedder.Embedder", ColourEmbedder)


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    from tests.library import models

    return models.save("CLIP", tmp_path_factory.mktemp("clip"))


@pytest.fixture(autouse=True)
def own_models(request, monkeypatch):
    """Only the real models are shared between tests."""
    if not request.node.get_closest_marker("weights"):
        monkeypatch.setattr("longwatch.models.loading._loaded", {})
