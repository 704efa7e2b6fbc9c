import pytest

from tests.library.models import COLOURS
from tests.support import scenery, with_square, write


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A square that moves down or up, on six stages: only the order of the frames tells which."""
    root = tmp_path_factory.mktemp("clips")
    for seed in range(6):
        stage = scenery(seed, (48, 32))
        pictures = [with_square(stage, 16 + seed, 2 * n, 10, COLOURS["white"]) for n in range(12)]
        for name, ordered in (("down", pictures), ("up", pictures[::-1])):
            (root / name).mkdir(exist_ok=True)
            write(root / name / f"{seed}.mp4", ordered)
    return root


@pytest.fixture
def tiny():
    """Keywords for a run of a second or two."""
    model = {"width": 16, "depth": 2, "image_size": 32, "patch_size": 16, "num_frames": 4}
    return {"recipe": "scratch", "epochs": 4, "batch_size": 4, "device": "cpu", **model}
