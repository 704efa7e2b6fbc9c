"""The language model on the key frames, with their true times, as a second witness.

It knows nothing of tracks or checks, so it errs in other places than they do.
"""

from collections.abc import Sequence

from longwatch.asking.finding import Sighting, likeliest_first
from longwatch.asking.looking import YES_OR_NO, Looking, needing_an_answer, yes_against_no
from longwatch.asking.retrieve import Retriever
from longwatch.asking.showing import Showing
from longwatch.asking.views import View
from longwatch.common.times import Interval
from longwatch.library import Hit

_MOMENTS = 4
_NEAR_S = 1.0


class Witness:
    def __init__(self, showing: Showing, retriever: Retriever, looking: Looking) -> None:
        self._showing, self._retriever, self._looking = showing, retriever, looking
        self.was_shown = False

    def show(self, sightings: Sequence[Sighting], only: bool = False) -> list[Hit]:
        """Show the whole video if its frames take in the best sighting, or else a few moments.

        The whole is read once for all questions. It returns the moments, if it chose any.
        """
        hits = [each.hit for each in likeliest_first(sightings)[:_MOMENTS]]
        retriever, self.was_shown = self._retriever, True
        if retriever.plan.has_part or (retriever.plan.filter.cameras and not hits):
            videos = [*dict.fromkeys(hit.video for hit in hits)] or [*retriever.entries]
            videos = videos[:: max(len(videos) // _MOMENTS, 1)][:_MOMENTS]
            spread = [h for v in videos for h in retriever.moments(v, _MOMENTS // len(videos))]
            inside = [
                h for h in hits if retriever.is_inside(h.video, Interval(h.time_s, h.time_s + 1e-3))
            ]
            hits, only = (inside if only else []) or spread, True
        if hits and (only or len(retriever.entries) > 1 or not self._is_in_overview(hits[0])):
            self._showing.show(hits, only=True)
            return hits
        self._showing.watch(self._showing.overview())
        return []

    @needing_an_answer()
    def likelihoods(self, question: str, replies: Sequence[str]) -> list[float]:
        return self._showing.session.likelihoods(question, replies)

    def opinion(self, question: str, sightings: Sequence[Sighting]) -> dict[str, float]:
        """Its log-odds of yes, and those that the wording alone gives, as a fit's inputs."""
        self.show(sightings)
        own = yes_against_no(self.likelihoods(question + YES_OR_NO, ("yes", "no")))
        return {"witness": own, "blank": self._looking.log_odds(None, question)}

    def middle(self) -> View | None:
        """Of the frames that it has been shown. One that was chosen for a thing is cut to that."""
        frames = self._showing.shown.frames if self._showing.shown else []
        if not (frames and (frame := frames[len(frames) // 2]).video):
            return None
        return View(frame.video, frame.time_s, frame.box if frame.reason == "evidence" else None)

    def _is_in_overview(self, hit: Hit) -> bool:
        frames = self._showing.overview().frames
        return any(hit.start_s - _NEAR_S <= f.time_s <= hit.end_s + _NEAR_S for f in frames)
