"""Labelled clips from a folder for each class, a CSV with a header, or a Kinetics-style list."""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from longwatch.errors import OptionError
from longwatch.video.folders import videos_in
from longwatch.video.formats import SUFFIXES

_MAX_BYTES = 200_000_000
_COLUMNS = {
    "path": ("path", "file", "filename", "filepath", "video", "videopath", "clip"),
    "label": ("label", "class", "category", "action"),
    "group": ("group", "subject"),
}
_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "test"}
_LISTED = re.compile(r'"?(?P<path>.+?)"?\s*[\s,;|]\s*"?(?P<label>\d+(?:[.,]0+)?)"?[\s,;|]*')


@dataclass(frozen=True)
class Example:
    """A video, or the part of one from `start_s` to `end_s`."""

    video: Path
    label: str = ""
    group: str = ""
    start_s: float | None = None
    end_s: float | None = None


def read_examples(source: str | os.PathLike[str], *, labelled: bool = True) -> list[Example]:
    """Paths in a file are relative to it. Labels that differ only in spelling are one."""
    path = Path(source).expanduser().absolute()
    if path.is_dir():
        examples = _from_folder(path, labelled)
    elif not path.is_file():
        raise OptionError(f"{source} does not exist. Give a folder of clips, or a list of them.")
    elif path.suffix.lower() in SUFFIXES:
        if labelled:
            raise OptionError(f"{source} is one video. Give a folder for each class, or a CSV.")
        examples = [Example(path)]
    else:
        examples = _from_file(path, labelled)
    if not examples:
        raise OptionError(f"There are no clips in {source}.")
    return _consistent(examples, path)


def key_of(name: str) -> str:
    """What is left of a label or group when case, spacing and `007` for `7.0` are set aside."""
    words = " ".join(name.split()).casefold()
    number = re.fullmatch(r"0*(\d{1,18})(?:[.,]0+)?", words)
    return number[1] if number else words


def classes_of(examples: Iterable[Example]) -> list[str]:
    """In alphabetical order, with numbers by their value."""
    labels = {example.label for example in examples}
    return sorted(labels, key=lambda name: (len(name) if name.isdecimal() else 99, key_of(name)))


def _from_folder(folder: Path, labelled: bool) -> list[Example]:
    def unlisted(error: OSError) -> None:
        raise OptionError(f"{error.filename} cannot be read ({error.strerror}).") from error

    videos = list(videos_in(folder, unlisted))
    if not labelled:
        return [Example(video) for video in videos]
    if loose := [video for video in videos if video.parent == folder]:
        raise OptionError(
            f"{loose[0]} is in no class. Put each clip in a folder named for its class, or give a "
            "CSV with path and label columns."
        )
    examples = [Example(video, video.relative_to(folder).parts[0]) for video in videos]
    if examples and {example.label.lower() for example in examples} <= _SPLIT_NAMES:
        raise OptionError(
            f"The folders in {folder} are splits, not classes. Give one of them, and another as "
            "--validation."
        )
    return examples


def _from_file(path: Path, labelled: bool) -> list[Example]:
    if path.stat().st_size > _MAX_BYTES:
        raise OptionError(
            f"{path} is over {_MAX_BYTES // 10**6} MB, too large for a list of clips."
        )
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeError as error:
        raise OptionError(f"{path} is not UTF-8 text. Save it as a UTF-8 CSV.") from error
    try:
        rows = _table(lines) or _list(lines, path, labelled)
    except csv.Error as error:
        raise OptionError(f"{path} is not a readable CSV ({error}).") from error

    examples = []
    for number, row in rows:
        if empty := [name for name in ("path", "label")[: 1 + labelled] if not row.get(name)]:
            raise OptionError(f"{path}, line {number}: there is no {empty[0]}. Add it.")
        video = path.parent / Path(row["path"]).expanduser()
        video = video if video.exists() else path.parent / row["path"].replace("\\", "/")
        examples.append(Example(video, row["label"] if labelled else "", row.get("group", "")))
    return examples


def _table(lines: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """The rows under the first line that names a column of paths, with their line numbers."""
    for start, line in enumerate(lines[:50]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            header = [re.sub(r"[\s_-]", "", cell).lower() for cell in cells]
            columns = {
                column: header.index(found[0])
                for column, names in _COLUMNS.items()
                if (found := [name for name in names if name in header])
            }
            if "path" in columns and (len(columns) > 1 or not re.search(r"\w\W+\w", line)):
                reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
                rows = ((start + 1 + reader.line_num, row) for row in reader)
                return [
                    (number, {name: "".join(row[n : n + 1]).strip() for name, n in columns.items()})
                    for number, row in rows
                    if "".join(row).strip() and row != cells and not _is_comment(row[0], row)
                ]
    return []


def _is_comment(text: str, cells: Sequence[str]) -> bool:
    return text.lstrip().startswith("#") and not any(map(_names_a_video, cells))


def _names_a_video(text: str) -> bool:
    return any(suffix in SUFFIXES for suffix in re.findall(r"\.\w+", text.lower()))


def _list(lines: Sequence[str], path: Path, labelled: bool) -> list[tuple[int, dict[str, str]]]:
    def rows() -> Iterator[tuple[int, dict[str, str]]]:
        started = False
        for number, line in enumerate((line.strip() for line in lines), 1):
            match = _LISTED.fullmatch(line[:4096])
            started = started or _names_a_video(line)
            started = started or bool(match and os.path.lexists(path.parent / match["path"]))
            if not (started and line.strip(",;|\t ")) or _is_comment(line, [line]):
                continue
            if match is None and labelled:
                raise OptionError(
                    f"{path}, line {number}: {line[:80]!r} is not a path and a class number. For "
                    "named classes, start the file with the header path,label."
                )
            yield number, match.groupdict() if match else {"path": line.strip('"')}

    return list(rows())


def _consistent(examples: Sequence[Example], source: Path) -> list[Example]:
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        spellings[key_of(example.label)][" ".join(example.label.split())] += 1
    by_video: dict[Path, Example] = {}
    for example in examples:
        key = key_of(example.label)
        label = key if key.isdecimal() else spellings[key].most_common(1)[0][0]
        first = by_video.setdefault(
            example.video, replace(example, label=label, group=key_of(example.group))
        )
        if first.label != label:
            raise OptionError(
                f"{source} lists {example.video.name} as both {first.label!r} and {label!r}. A "
                "clip has one class."
            )
    return list(by_video.values())
