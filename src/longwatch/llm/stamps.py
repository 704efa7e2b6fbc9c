"""Times as the text that a model reads."""

import itertools

from longwatch.llm.interface import Footage


def decimals_for(footage: Footage, least: int = 1) -> int:
    """The fewest decimals of a second that tell every frame from the next."""
    times_s = [picture.time_s for picture in footage.pictures if not picture.close_up]
    for decimals in range(least, 3):
        rounded = (round(time_s, decimals) for time_s in times_s)
        if all(a < b for a, b in itertools.pairwise(rounded)):
            return decimals
    return 3
