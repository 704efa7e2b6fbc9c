import pytest

from longwatch import Library


@pytest.fixture
def library(tmp_path, colours):
    with Library(tmp_path / "videos.db") as library:
        yield library


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "videos").mkdir()
    return tmp_path / "videos"
