"""Key frames as a folder of JPEGs with a manifest."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from longwatch.errors import OptionError
from longwatch.files import writable_folder
from longwatch.progress import Progress
from longwatch.results import as_json
from longwatch.sampling import KeyFrame
from longwatch.video import Video

_FORMAT = {"format": "longwatch-frames", "version": 1}


class Export:
    """Replaces an earlier export in the folder, and touches nothing else there."""

    def __init__(self, folder: Path) -> None:
        self._folder = writable_folder(folder, "--out")
        self._manifest = self._folder / "manifest.json"
        self._earlier = self._earlier_names() if self._manifest.exists() else set()

    def write(
        self, video: Video, frames: list[KeyFrame], summary: object, progress: Progress
    ) -> list[KeyFrame]:
        """Save the frames, and return them with their paths."""
        names = [f"frame_{frame.time_s:013.6f}s.jpg" for frame in frames]
        listed = [
            replace(frame, path=Path(name)) for frame, name in zip(frames, names, strict=True)
        ]
        manifest = _FORMAT | {"video": str(video.path)} | as_json(summary)
        manifest["frames"] = as_json(listed)
        # Staged, so that an interrupted run leaves the earlier export as it was.
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".partial-") as name:
            staging = Path(name)
            for done, picture in enumerate(video.frames_at(frame.time_s for frame in frames)):
                picture.image().save(staging / names[done], quality=95, subsampling=0)
                progress("Saving frames", done + 1, len(frames))
            (staging / self._manifest.name).write_text(json.dumps(manifest, indent=1))
            for name in [*names, self._manifest.name]:
                (staging / name).replace(self._folder / name)
        stale = self._earlier.difference(names)
        for path in self._folder.glob("frame_*s.jpg"):
            if path.name in stale:
                path.unlink()
        return [replace(frame, path=self._folder / str(frame.path)) for frame in listed]

    def _earlier_names(self) -> set[str]:
        try:
            manifest = json.loads(self._manifest.read_bytes())
            if manifest["format"] == _FORMAT["format"]:
                return {frame["path"] for frame in manifest["frames"]}
        except (OSError, ValueError, KeyError, TypeError):
            pass
        raise OptionError(
            f"{self._manifest} was not written by longwatch, and would be overwritten. "
            "Give --out another folder."
        )
