"""The tensors of a folder of safetensors files, mapped into memory one at a time."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor


class MappedTensors(Mapping[str, Tensor]):
    """Linux may map megabytes round any value that is read, and opening a tensor reads one.

    So a matrix is opened when it is first used, and the vectors between the matrices are copied.
    """

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        self._folder, self._dtype = folder, dtype
        self._stamps = {path: _stamp(path) for path in sorted(folder.glob("*.safetensors"))}
        self._files = {path: safe_open(path, "pt") for path in self._stamps}
        self._paths = {name: path for path, file in self._files.items() for name in file.keys()}  # noqa: SIM118
        vectors = {k: v for k, v in self.all_borrowed().items() if v.dim() < 2}
        self._kept = {k: v.to(dtype, copy=True) for k, v in vectors.items()}

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._kept:
            with torch.inference_mode(False):  # so that an adapter can be trained through it
                self._kept[name] = self._files[self._paths[name]].get_tensor(name).to(self._dtype)
        return self._kept[name]

    def __reduce__(self) -> tuple[object, ...]:
        return MappedTensors, (self._folder, self._dtype)  # an open file cannot be copied

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

    def borrowed(self, name: str) -> Tensor:
        """A tensor with a mapping of its own, so that its memory is freed with it."""
        if _stamp(path := self._paths[name]) != self._stamps[path]:
            return self[name]  # the file that is open outlives a deletion or a replacement
        with safe_open(path, "pt") as file:
            return file.get_tensor(name).to(self._dtype)

    def all_borrowed(self) -> dict[str, Tensor]:
        """As the files are now, in the types in which they are stored."""
        return {k: v for path in self._files for k, v in load_file(path).items()}


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
