"""What `make talks` fits. The first four are logistic, as those in `asking/calibration.py` are.

excerpt   this excerpt holds the answer
right     the likeliest excerpt does
spoken    the question is one for the words, and not for the pictures
said      such a question is answered anywhere
boundary  what it costs to begin a chapter, and what speaks for beginning it at a sentence

`opening` is a linear probe on a sentence's embedding, for whether it begins a new topic.
"""

import functools
import json
from pathlib import Path

import numpy as np

from longwatch.asking.calibration import Calibration

FILE, OPENING = (Path(__file__).with_name(name) for name in ("calibration.json", "opening.npy"))


@functools.cache
def fitted() -> Calibration:
    return Calibration(**json.loads(FILE.read_bytes()))


@functools.cache
def opening() -> np.ndarray:
    return np.load(OPENING)
