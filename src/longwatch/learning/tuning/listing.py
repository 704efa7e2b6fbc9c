"""A list of clips with their captions, which are used beside the model's own."""

from dataclasses import dataclass
from pathlib import Path

from longwatch.common.files import read_text
from longwatch.common.times import parse_time
from longwatch.errors import OptionError
from longwatch.learning.tables import MAX_TABLE_MB, find_table


@dataclass(frozen=True)
class Listed:
    """A video, or a part of one. It may have several wordings of what it shows, or none.

    Attributes:
        backwards: wordings of what it would show if it were played backwards.
    """

    video: Path
    start_s: float | None = None
    end_s: float | None = None
    captions: tuple[str, ...] = ()
    backwards: tuple[str, ...] = ()


def read_listing(path: Path) -> list[Listed] | None:
    """None if the file is not a table with the columns `path` and `caption`."""
    if not path.is_file() or path.suffix.lower() == ".parquet":
        return None
    text = read_text(path, MAX_TABLE_MB)
    if path.suffix.lower() in (".json", ".jsonl") or not (
        table := find_table(text, path, lambda header: {"path", "caption"} <= {*header})
    ):
        return None
    listed = []
    for number, row in table.rows.items():
        try:
            listed.append(_listed(row, path.parent))
        except OptionError as error:
            raise OptionError(f"{path}, line {number}: {error}") from error
    return listed


def _listed(row: dict[str, str], folder: Path) -> Listed:
    def wordings(column: str) -> tuple[str, ...]:
        return tuple(filter(None, (" ".join(x.split()) for x in row.get(column, "").split("|"))))

    if not row.get("path"):
        raise OptionError("there is no path. Add it.")
    if wordings("backwards") and not wordings("caption"):
        raise OptionError("it says what is shown backwards, but has no caption. Add one.")
    start_s, end_s = (parse_time(row[name]) if row.get(name) else None for name in ("start", "end"))
    video = folder / row["path"].replace("\\", "/")
    return Listed(video, start_s, end_s, wordings("caption"), wordings("backwards"))
