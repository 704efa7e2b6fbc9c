import os
import signal
import time

import numpy as np
import pytest

from longwatch import Library, ModelError
from tests.support import showing, srt

ray = pytest.importorskip("ray")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("LONGWATCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        cluster = ray.init(
            "local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=10**8,
            _node_ip_address="127.0.0.1",
        )
    yield cluster.address_info["gcs_address"]
    ray.shutdown()


def contents(library):
    with library._store.reading() as db:
        by_path = "JOIN videos ON video = videos.id ORDER BY path, 2"
        frames = db.execute(
            "SELECT path, time_s, end_s, reason, x0, digest, jpeg, vector FROM thumbnails "
            f"JOIN frames ON frame = frames.id {by_path}"
        ).fetchall()
        cues = db.execute(f"SELECT path, start_s, text FROM cues {by_path}").fetchall()
    vectors = np.array([np.frombuffer(row[-1], np.float16) for row in frames])
    return [row[:-1] for row in frames], cues, vectors


def test_a_cluster_that_loses_a_worker_equals_one_process(
    address, folder, tmp_path, tiny_clip, monkeypatch
):
    from longwatch.library.ingest.cluster import Cluster

    for seed in range(5):
        camera = ("door", "gate", "yard")[seed // 2]  # its second file goes on from its first
        name = f"{camera}_20260305_2200{seed % 2 * 30:02}"
        showing(folder / f"{name}.mp4", ("red", seed, seed + 2), seed=seed // 2)
    srt(folder / f"{name}.srt", (1, 2, "Hello"))
    (folder / "bad.mp4").write_text("not a video")
    alone = Library(tmp_path / "alone.db", embedding_model=tiny_clip)
    expected, read, killed = alone.index(folder, labels=False), Cluster.read_all, []

    def read_and_kill(self, jobs, progress):
        """The worker is stopped first, so that it is sure to die holding a video."""
        pid = ray.get(self._workers[0].__ray_call__.remote(lambda _: os.getpid()))
        os.kill(pid, signal.SIGSTOP)

        def kill_later(stage, done, total):
            if done == 2 and not killed:
                killed.append(os.kill(pid, signal.SIGKILL))
                time.sleep(0.1)

        return read(self, jobs, kill_later)

    monkeypatch.setattr(Cluster, "read_all", read_and_kill)
    shared = Library(tmp_path / "shared.db", embedding_model=tiny_clip)
    assert shared.index(folder, ray=address, workers=2, labels=False) == expected and killed
    ours, theirs = contents(alone), contents(shared)
    assert ours[:2] == theirs[:2] and np.allclose(ours[2], theirs[2], atol=1e-3)


def test_a_workers_error_reaches_the_user_as_it_is(address, folder, tmp_path):
    showing(folder / "a.mp4", seconds=2)
    with pytest.raises(ModelError, match="could not be loaded"):
        Library(tmp_path / "a.db", embedding_model=folder).index(folder, ray=address)
