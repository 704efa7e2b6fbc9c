"""Search by what is seen, in key frames and in the crops of tracks.

The vectors are held in memory from the first search on.
"""

from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from longwatch.errors import LibraryError
from longwatch.library.embedding import EmbeddingModel, EmbeddingSpace
from longwatch.library.results import Hit, Scope
from longwatch.library.search.frame_scores import FrameScores, as_logits
from longwatch.library.search.ordering import first_showings
from longwatch.library.storage.frames import FrameVectors, cosines
from longwatch.library.storage.store import Store
from longwatch.library.storage.tracks import TrackVectors, track_by_id, with_ids
from longwatch.tracking import boxes
from longwatch.tracking.labels import alone
from longwatch.tracking.likeness import Likeness, described
from longwatch.tracking.linking import kind_of

# A thing that spans half the picture is found in the whole frame. Its crop adds only a chance to
# match by luck, which put other clips ahead of the right one.
_LARGE = 0.5
_TRIED = 4  # tracks for each hit that is wanted


class PictureSource:
    """Queries are embedded outside any transaction, so that a writer never waits for a model."""

    def __init__(self, store: Store, model: Callable[[], EmbeddingModel]) -> None:
        self._store, self._model = store, model
        self._frames: FrameVectors | None = None
        self._tracks: TrackVectors | None = None

    def hits(self, query: str | Image.Image, scope: Scope, count: int) -> list[Hit]:
        vector = self._model().embed(query, self._space())
        with self._store.reading():
            scores = self._scores(vector, scope, isinstance(query, str))
            tracks = self._track_hits(vector, scores, scope, count)
            frames = scores.hits(count, self._store.path_of)
        if tracks and not isinstance(query, str):
            tracks = self._by_likeness(query, tracks, scope)
        return [*frames, *tracks]

    def first(self, texts: Sequence[str], video: int) -> list[tuple[Hit, bool]]:
        """Each text's first showing in a video, and whether it is good enough to count."""
        vectors = [self._model().embed(text, self._space()) for text in texts]
        with self._store.reading():
            if not self._store.records([video]):
                raise LibraryError("The video was removed or indexed again just now. Try again.")
            scores = [self._scores(vector, Scope([video]), True) for vector in vectors]
            return first_showings(scores, video, self._store.path_of(video))

    def _track_hits(
        self, vector: np.ndarray, scores: FrameScores, scope: Scope, count: int
    ) -> list[Hit]:
        """The tracks that match by the key frames' own threshold. A crop shows a small thing."""
        with self._store.reading() as db:
            self._tracks = tracks = TrackVectors.load(db, len(vector), self._tracks)
            raw, baselines = cosines(tracks.vectors, vector), tracks.rows[:, 4]
            logits = as_logits(raw, baselines, scores.space, scores.text is not None)
            good = np.flatnonzero(tracks.within(scope) & (logits >= scores.threshold))
            hits = []
            for row in good[np.argsort(-logits[good])][: _TRIED * count].tolist():
                id, video = tracks.rows[row, :2].astype(int).tolist()
                track, score = track_by_id(db, id), scores.score(float(logits[row]))
                place = (self._store.path_of(video), track.best_s, *track.interval)
                if boxes.size(np.array(track.box)).max() < _LARGE:
                    hits.append(Hit(*place, score, "picture", box=track.box))
            return hits[:count]

    def _by_likeness(self, picture: Image.Image, hits: list[Hit], scope: Scope) -> list[Hit]:
        """The embedding says how many tracks are of that kind, and likeness which come first."""
        vector = self._model().embed(alone(picture, (0, 0, 1, 1)), self._space())
        with self._store.reading() as db:
            every, rows = with_ids(db), TrackVectors.load(db, len(vector), self._tracks)
            videos = dict(rows.rows[rows.within(scope), :2].astype(int).tolist())
            best = next((e.track for e in every.values() if e.track.box == hits[0].box), None)
            if best is None:  # it never moved
                return hits
            kinds = {id: kind_of(each.track.label) for id, each in every.items() if id in videos}
            own = [id for id, kind in kinds.items() if kind == kind_of(best.label)]
            likeness = Likeness([each.described for each in every.values()])
            alike = likeness.scores(
                described(vector, picture)[None], [every[n].described for n in own]
            )
            ranked = []
            for hit, n in zip(hits, np.argsort(-alike).tolist(), strict=False):
                track, video = every[own[n]].track, self._store.path_of(videos[own[n]])
                place = (video, track.best_s, *track.interval)
                ranked.append(Hit(*place, hit.score, "picture", box=track.box))
        return ranked

    def _space(self) -> EmbeddingSpace:
        if (space := self._store.space()) is None:
            raise LibraryError(f"{self._store.path} has no videos. Add some: `longwatch index`.")
        return space

    def _scores(self, vector: np.ndarray, scope: Scope, is_text: bool) -> FrameScores:
        with self._store.reading() as db:
            space = self._space()
            self._frames = FrameVectors.load(db, space.probe.shape[1], self._frames)
            return FrameScores.of(self._frames, space, vector, scope, is_text=is_text)
