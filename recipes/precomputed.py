"""Rebuilds the files in `models/precomputed` with the default models: `make precomputed`."""

import zipfile
from collections.abc import Iterator

from PIL import Image

from benchmarks.footage import DATA
from longwatch.library.embedding import background_prompts, probe_of
from longwatch.llm import load_model
from longwatch.models import DETECTOR, EMBEDDING_MODEL
from longwatch.models.detector import Detector
from longwatch.models.embedder import Embedder
from longwatch.models.precomputed import Precomputed
from longwatch.tracking.nouns import noun_prompts


def everything() -> list[Precomputed]:
    embedder, model = Embedder(EMBEDDING_MODEL, "cpu"), load_model(device="cpu", exact=True)
    embeddings = [each(embedder) for each in (probe_of, background_prompts, noun_prompts)]
    return [*embeddings, model.blank_tokens()]


def typical_pictures() -> Iterator[Image.Image]:
    """The first dozen of COCO, at about the size of a look."""
    with zipfile.ZipFile(DATA / "stills" / "coco.zip") as pictures:
        for name in sorted(pictures.namelist())[:12]:
            image = Image.open(pictures.open(name))
            scale = (640 * 480 / (image.width * image.height)) ** 0.5
            yield image.resize((round(image.width * scale), round(image.height * scale)))


if __name__ == "__main__":
    for each in (*everything(), Detector(DETECTOR, "cpu", exact=True).ranges(typical_pictures())):
        each.ship()
