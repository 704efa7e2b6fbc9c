"""Describes the ordinary footage that `train` tells an event from, if it is given none.

    python -m recipes.ordinary

These are development scenes with no fall and no fight in them. What ships is their features.
"""

import numpy as np

import longwatch
from benchmarks.footage import DATA
from benchmarks.labelled import msrvtt_more
from longwatch.events.moments import Moments, moments_in
from longwatch.learning.training.teaching import ORDINARY
from longwatch.models import EMBEDDING_MODEL
from longwatch.sampling import SamplingOptions

# A video, and for how many seconds of it.
SCENES = {
    "everyday/doorbell.mp4": 13,
    "everyday/sofa.mp4": 14,
    "everyday/cat.mp4": 9,
    "everyday/talk.mp4": 10,
    "crowds/tud-stadtmitte.mp4": 5,
    "crowds/eth-sunnyday.mp4": 3,
    "fixed_camera/bgs_video02.avi": 25,
    "fixed_camera/car-detection.mp4": 18,
    "fixed_camera/bottle-detection.mp4": 12,
    "fixed_camera/one-by-one-person-detection.mp4": 60,
    "things/EnterExitCrossingPaths1front.mpg": 14,
    "things/OneLeaveShop1front.mpg": 10,
    "things/windy_tree.mp4": 6,
}
WEB_CLIPS, WEB_CLIP_S = 16, 3


def scenes() -> list[list[Moments]]:
    parts = [(DATA / name, end_s) for name, end_s in SCENES.items()]
    parts += [(video, WEB_CLIP_S) for video, _ in msrvtt_more(tested=False)[:WEB_CLIPS]]
    return [
        moments_in(longwatch.Video(video), SamplingOptions(end=end_s), None, EMBEDDING_MODEL)
        for video, end_s in parts
    ]


def main() -> None:
    runs = [(scene, run.features) for scene, own in enumerate(scenes()) for run in own]
    np.savez(
        ORDINARY,
        features=np.concatenate([features for _, features in runs]).astype(np.float16),
        lengths=[len(features) for _, features in runs],
        scenes=[scene for scene, _ in runs],
    )


if __name__ == "__main__":
    main()
