"""Two facts about a file's length that FFmpeg reads but does not pass on."""

from pathlib import Path

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def asf_stated_size(path: Path) -> int:
    """FFmpeg silently drops the duration of an ASF file that is shorter than this."""
    with path.open("rb") as file:
        _, _, properties = file.read(1 << 16).partition(_ASF_FILE_PROPERTIES)
    return int.from_bytes(properties[24:32], "little")


def mp4_trailer_size(path: Path) -> int:
    """The bytes of the seek table (mfra) that may close a fragmented MP4."""
    with path.open("rb") as file:
        file.seek(-16, 2)
        last = file.read()
    return int.from_bytes(last[12:], "big") if last[4:8] == b"mfro" else 0
