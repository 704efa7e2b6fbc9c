"""`search`: the library's search, and then a second opinion on whether the thing is there at all.

An embedding is drawn to whatever suits the scene, so it finds an ambulance on any motorway.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from longwatch.asking.finding import EVEN
from longwatch.asking.looking import Looking
from longwatch.asking.verify import Claim, Verifier
from longwatch.asking.views import View
from longwatch.common.files import AnyPath, Paths, absolute, writable_folder
from longwatch.common.progress import Progress, silent
from longwatch.errors import ModelError, VideoError
from longwatch.library import GOOD, Hit, Hits, Library, Order
from longwatch.library.search.options import checked_events, checked_search, checked_text
from longwatch.library.source import open_source
from longwatch.llm import load_model
from longwatch.models import EMBEDDING_MODEL
from longwatch.options import (
    DirectSearchKeywords,
    LibraryKeywords,
    SearchKeywords,
    only,
    refuse_unknown,
)
from longwatch.text.language import is_english
from longwatch.video.container import check_file

_MULTILINGUAL_MODEL = "google/siglip2-base-patch16-224"
_MOST_CHECKED, _IN_VAIN = 10, 3
_LONGEST_CHECKED = 7  # words; a whole caption seldom matches by chance, and is hard to ask about


def search(
    video: Paths | Library,
    query: str | None = None,
    *,
    progress: Progress = silent,
    **options: Unpack[DirectSearchKeywords],
) -> Hits:
    """Find moments by what is seen, said or written, in videos, folders or a library.

    Unless `check` is off, a vision-language model looks at the best hits, and those that do not
    show the thing are dropped.
    """
    refuse_unknown(DirectSearchKeywords, options)
    checked_search(query, searching := only(SearchKeywords, options))
    query = query and checked_text(query)
    source = open_source(video, options, progress, with_library=SearchKeywords.__annotations__)
    library, warnings = source.searchable(), source.warnings()
    if (clips := searching.get("clips")) is not None:
        writable_folder(clips, "--clips")
    found = library.search(query, progress=progress, **searching | {"clips": None})
    if query and _is_unreadable(library, query, found, searching.get("source")):
        warnings.append(
            "The pictures were searched with a model that reads only English. For other languages, "
            f"index them anew with --embedding-model {_MULTILINGUAL_MODEL}."
        )
    try:
        if options.get("check") is not False and query:
            refuted = _refuted(library, query, found, options.get("device"), progress)
            kept = [hit for hit in found.hits if hit not in refuted]
            if refuted and all(hit.score < GOOD for hit in kept):
                warnings = ["Nothing matched well.", *found.warnings, *warnings]
                return Hits([], False, warnings, nearest=found.hits)
            found = replace(found, hits=kept)
    except (ModelError, VideoError) as error:  # someone who is offline can still search
        warnings.append(f"The hits were not checked. {error}")
    if clips is not None:
        found = library.with_clips(found, clips, progress)
    return replace(found, warnings=found.warnings + warnings)


def order(
    video: AnyPath,
    events: Sequence[str],
    *,
    progress: Progress = silent,
    **options: Unpack[LibraryKeywords],
) -> Order:
    """`Library.order` in one video, with no library made first."""
    refuse_unknown(LibraryKeywords, options)
    checked_events(events)
    check_file(absolute(video))
    source = open_source(video, options, progress)
    source.need("frames", "speech", "text")
    found = source.library.order(video, events)
    return replace(found, warnings=found.warnings + source.warnings())


def _is_unreadable(library: Library, query: str, found: Hits, source: str | None) -> bool:
    """Whether the result rests on what an English model made of another language."""
    if (source or "picture").lower() != "picture" or (found.hits and found.hits[0].text):
        return False
    return not is_english(query) and library.embedding_model == EMBEDDING_MODEL


def _refuted(
    library: Library, query: str, found: Hits, device: str | None, progress: Progress
) -> list[Hit]:
    """The good hits that do not show it. If none of the best does, the rest are taken not to."""
    good = [hit for hit in found.hits if hit.score >= GOOD]
    seen = [hit for hit in good if not hit.text]  # words that matched are their own evidence
    if not (seen and is_english(query) and len(query.split()) <= _LONGEST_CHECKED):
        return []
    progress("Checking", 0, None)
    verifier = Verifier(Looking(load_model(device=device), library, device, [], progress))
    claim = Claim(re.sub(r"^(an?|the) ", "", query.lower().rstrip(".")))
    refuted: list[Hit] = []
    for number, hit in enumerate(seen[:_MOST_CHECKED]):
        if number == len(refuted) == _IN_VAIN:
            return seen
        views = dict.fromkeys(View(hit.video, hit.time_s, box) for box in (hit.box, None))
        if all(verifier.probability(claim, view) <= EVEN for view in views):
            refuted.append(hit)
    return refuted
