"""Rebuilds the files of `longwatch.precomputed` with the default models: `make precomputed`."""

from longwatch.embedder import Embedder
from longwatch.library.embedding import DEFAULT_EMBEDDING_MODEL, background_prompts, probe_of
from longwatch.llm import load_model
from longwatch.precomputed import Precomputed
from longwatch.tracking.nouns import noun_prompts


def everything() -> list[Precomputed]:
    embedder, model = Embedder(DEFAULT_EMBEDDING_MODEL, "cpu"), load_model(device="cpu", exact=True)
    embeddings = [each(embedder) for each in (probe_of, background_prompts, noun_prompts)]
    return [*embeddings, model.blank_tokens()]


if __name__ == "__main__":
    for each in everything():
        each.ship()
