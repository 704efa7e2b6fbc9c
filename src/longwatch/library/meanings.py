"""Cutting speech and screen text into passages, and embedding them."""

import functools
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from longwatch.common.progress import Progress
from longwatch.errors import ModelError
from longwatch.library.results import Scope
from longwatch.library.storage.cues import TABLES
from longwatch.library.storage.meanings import (
    Passage,
    count_stored,
    lacking,
    put_meanings,
    stored_passages,
    vectors_in,
)
from longwatch.library.storage.screens import screens_of
from longwatch.library.storage.store import Store
from longwatch.models import MEANING_ENCODER, QUESTION_ENCODER, load
from longwatch.text.language import is_english
from longwatch.text.screen import ScreenText, is_scrap
from longwatch.text.speech import sentences_of

ENGLISH = 768  # the width of the English encoder
_MULTILINGUAL_SCALE = 0.8  # the other encoder's cosines run higher by chance: `make talks`
_LEAST_LETTERS, _NEIGHBOURS = 4, 4
_BATCH = 512  # passages: a few seconds of work, which is the most that an interruption loses


def embed(texts: Sequence[str]) -> np.ndarray:
    """Each text's English embedding, or zeros if it is not English, then its multilingual one."""
    from longwatch.models.sentences import SentenceEncoder

    vectors = np.zeros((len(texts), ENGLISH), np.float32)
    # One sentence of French can pass for English, but not with its neighbours.
    around = (" ".join(texts[max(n - _NEIGHBOURS, 0) : n + _NEIGHBOURS]) for n in range(len(texts)))
    if english := [n for n, own in enumerate(around) if is_english(texts[n]) and is_english(own)]:
        encoder = load(SentenceEncoder, MEANING_ENCODER, fastest=True)
        vectors[english] = encoder.embed([texts[n] for n in english])
    return np.hstack([vectors, load(SentenceEncoder, QUESTION_ENCODER).embed(texts)])


def cosines(vectors: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Of `embed`'s vectors with one more: by the English part, where both have that."""
    english = vectors[:, :ENGLISH] @ wanted[:ENGLISH]
    multilingual = vectors[:, ENGLISH:] @ wanted[ENGLISH:]
    return np.where(english != 0, english, multilingual * _MULTILINGUAL_SCALE)


def pooled(groups: Sequence[np.ndarray]) -> np.ndarray:
    """For each group of `embed`'s vectors, one that stands for all of it."""
    parts = np.hsplit(np.array([each.sum(axis=0) for each in groups]), [ENGLISH])
    return np.hstack([x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9) for x in parts])


def with_vectors(store: Store, video: int, source: str) -> tuple[list[Passage], np.ndarray]:
    """A video's passages and their meanings, which are worked out now if they are not stored."""
    with store.reading() as db:
        for _, vectors in vectors_in(db, source, Scope([video])):
            if passages := stored_passages(db, video, source):
                return passages, vectors.reshape(len(passages), -1).astype(np.float32)
    passages = passages_of(store, video, source)
    return passages, embedded(tuple(each.text for each in passages))


@functools.lru_cache(maxsize=64)
def embedded(texts: tuple[str, ...]) -> np.ndarray:
    return embed(texts) if texts else np.zeros((0, 0), np.float32)


def add_missing(
    store: Store, progress: Progress, videos: Collection[int] | None = None
) -> list[str]:
    """Store the meanings that these videos lack, or that any does, and return any warning."""
    with store.reading() as db:
        counts = {
            (video, source): len(passages_of(store, video, source))
            - count_stored(db, video, source)
            for source in TABLES
            for video in lacking(db, source)
            if videos is None or video in videos
        }
    done, total = 0, sum(counts.values())
    try:
        for video, source in sorted(counts, key=counts.__getitem__):  # a long one holds up no other
            for count in _add_batches(store, video, source):
                progress("Embedding the words", done := done + count, total)
    except ModelError as error:
        return [f"Until `index` is run again, only exact words may be found. {error}"]
    return []


def _add_batches(store: Store, video: int, source: str) -> Iterator[int]:
    """Go on from the last batch that is stored. Yield 0 at the start, then each batch's size."""
    with store.reading() as db:
        passages, stored = passages_of(store, video, source), count_stored(db, video, source)
    yield 0
    # A video with no passages gets one empty batch, which marks it as complete.
    for first in range(stored, max(len(passages), 1), _BATCH):
        vectors = embed([passage.text for passage in passages[first : first + _BATCH]])
        with store.writing() as db:
            is_same = store.records([video]) and passages == passages_of(store, video, source)
            if not is_same or count_stored(db, video, source) < first:
                return  # another process has removed the video, or has read its text again
            put_meanings(db, video, source, passages, first, vectors)
        yield len(vectors)


def passages_of(store: Store, video: int, source: str) -> list[Passage]:
    with store.reading() as db:
        if source == "speech":
            sentences = sentences_of(store.cues(video, in_time_order=False))
            found = [
                Passage(each.start_s, each.start_s, each.end_s, each.text) for each in sentences
            ]
        else:
            found = _written(screens_of(db, video))
    return [each for each in found if _says_something(each.text)]


def _says_something(text: str) -> bool:
    """A price does, and a bare page number does not."""
    has_number = any(map(str.isdigit, text)) and not text.isdigit()
    return has_number or sum(map(str.isalpha, text)) >= _LEAST_LETTERS


def _written(screens: Sequence[ScreenText]) -> list[Passage]:
    return [
        Passage(screen.time_s, screen.start_s, screen.end_s, line)
        for screen in screens
        for line in screen.text.splitlines()
        if not is_scrap(line)
    ]
