"""Other machines, as far as this one can play them."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

from longwatch.errors import TrainingError
from longwatch.learning.training.curves import Curves
from longwatch.nn import scan
from tests.support import scenery, write


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, check=False)


def test_an_install_where_numba_can_keep_nothing():
    code = """
import numpy as np
from numba.core.caching import _CacheLocator
def refuse(self): raise PermissionError
_CacheLocator.ensure_cache_path = refuse
import longwatch.tracking.regions.kernels, longwatch.sampling.change.kernels, longwatch.nn.scan.cpu
from longwatch.video import thumbnail_of_rgb
print(round(thumbnail_of_rgb(np.full((90, 160, 3), 7, np.uint8))[0].mean()))
"""
    assert python(code).stdout == b"7\n"


def test_on_macos_numba_starts_no_openmp():
    code = """
import sys, numba, torch, longwatch.nn
sys.platform = "darwin"
import importlib, longwatch.nn.threads as threads
importlib.reload(threads), numba.get_num_threads()
print(numba.threading_layer())
"""
    assert python(code).stdout == b"workqueue\n"


def test_a_cp1252_console_and_files(tmp_path):
    video = write(tmp_path / "门口.mp4", 5)
    code, strict = "from longwatch.apps.cli import main; main()", {"PYTHONWARNDEFAULTENCODING": "1"}
    done = python(
        code, "sample", video, "--out", tmp_path / "门", PYTHONIOENCODING="cp1252", **strict
    )
    assert done.returncode == 0 and rb"\u95e8" in done.stdout
    assert not re.search(rb"longwatch/\S+ EncodingWarning", done.stderr)


@pytest.mark.parametrize("arguments", [["watch", "-"], ["ask", "a.mp4"]])
def test_a_closed_stdin(arguments):
    done = python("import sys, longwatch.apps.cli as c; sys.stdin = None; c.main()", *arguments)
    assert done.returncode == 2 and b"input is closed" in done.stderr


def test_triton_without_a_c_compiler(monkeypatch):
    monkeypatch.setattr(scan, "_HAS_TRITON", True)
    monkeypatch.setattr(scan, "_can_compile", lambda: False)
    on_a_gpu = SimpleNamespace(dtype=torch.float32, is_cpu=False, is_cuda=True)
    with pytest.warns(UserWarning, match="C compiler"):
        assert scan.scan_backend(on_a_gpu) == "reference"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_disk_under_the_curves(tmp_path):
    curves = Curves(tmp_path, 0)
    (log,) = tmp_path.iterdir()
    log.unlink(), log.symlink_to("/dev/full")
    with pytest.raises(TrainingError, match="No space left"):
        curves.add({"loss": 1.0}, 0)


def test_the_first_run_says_that_it_compiles(tmp_path):
    video = write(tmp_path / "a.mp4", [scenery()] * 3, fps=10)
    command = [sys.executable, "-m", "longwatch", "sample", video]
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    first, second = (subprocess.run(command, env=env, capture_output=True) for _ in range(2))
    assert first.stderr.count(b"Compiling") == 1 and b"Compiling" not in second.stderr


def test_a_command_that_has_used_triton_ends_quietly():
    pytest.importorskip("triton")
    command = [sys.executable, "-c", "import triton; from longwatch.apps.cli import main; main()"]
    assert subprocess.run([*command, "--help"], capture_output=True).stderr == b""
