"""Search by what is seen. The vectors are held in memory from the first search on."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from longwatch.errors import LibraryError
from longwatch.library.embedding import EmbeddingModel, EmbeddingSpace
from longwatch.library.results import Hit, Scope
from longwatch.library.search.frame_scores import FrameScores
from longwatch.library.search.ordering import first_showings
from longwatch.library.storage.frames import FrameVectors
from longwatch.library.storage.store import Store


class PictureSource:
    """Queries are embedded outside any transaction, so that a writer never waits for a model."""

    def __init__(self, store: Store, model: Callable[[], EmbeddingModel]) -> None:
        self._store, self._model = store, model
        self._frames: FrameVectors | None = None

    def hits(self, query: str | Image.Image, scope: Scope, count: int) -> list[Hit]:
        vector = self._model().embed(query, self._space())
        with self._store.reading():
            scores = self._scores(vector, scope, isinstance(query, str))
            return scores.hits(count, self._store.path_of)

    def first(self, texts: Sequence[str], video: int) -> list[tuple[Hit, bool]]:
        """Each text's first showing in a video, and whether it is good enough to count."""
        vectors = [self._model().embed(text, self._space()) for text in texts]
        with self._store.reading():
            if not self._store.records([video]):
                raise LibraryError("The video was removed or indexed again just now. Try again.")
            scores = [self._scores(vector, Scope([video]), True) for vector in vectors]
            return first_showings(scores, video, self._store.path_of(video))

    def _space(self) -> EmbeddingSpace:
        if (space := self._store.space()) is None:
            raise LibraryError(f"{self._store.path} has no videos. Add some: `longwatch index`.")
        return space

    def _scores(self, vector: np.ndarray, scope: Scope, is_text: bool) -> FrameScores:
        with self._store.reading() as db:
            space = self._space()
            self._frames = FrameVectors.load(db, space.probe.shape[1], self._frames)
            return FrameScores.of(self._frames, space, vector, scope, is_text=is_text)
