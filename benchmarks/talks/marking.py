"""Whether a reply quotes the right line, and whether a chapter starts in the right place."""

from collections.abc import Sequence

from benchmarks.talks.recordings import Talk
from longwatch import Hit

_SHARED = 0.4  # of the shorter of two lines, since Whisper's times are loose


def holds(talk: Talk, line: str, hits: Sequence[Hit]) -> bool:
    """By time. A line of a script's speech must be heard, and one of its slides seen."""
    true, is_said = talk.times[line], any(line in c["speech"] for c in talk.script["chapters"])
    sources = (
        ("speech", "text") if "video" in talk.script else ("speech",) if is_said else ("text",)
    )
    own = (hit for hit in hits if hit.video == talk.path and hit.source in sources)
    length_s = true.end_s - true.start_s
    return any(-true.gap_s(h.interval) > _SHARED * min(length_s, h.end_s - h.start_s) for h in own)


def boundary_counts(found_s: Sequence[float], true_s: Sequence[float], near_s: float) -> list[int]:
    """The starts that match, those found and the true ones. The first of each does not count."""
    unmatched = [*found_s[1:]]
    for time_s in true_s[1:]:
        if near := [each for each in unmatched if abs(each - time_s) <= near_s]:
            unmatched.remove(min(near))
    return [len(found_s) - 1 - len(unmatched), len(found_s) - 1, len(true_s) - 1]
