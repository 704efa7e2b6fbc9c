"""A library's zones. Tracks hold their paths, so drawing a zone reads no video again."""

from collections.abc import Iterable, Iterator

from longwatch.errors import OptionError
from longwatch.library.storage.places import delete_zone, put_zone, zones_of
from longwatch.library.storage.store import Store
from longwatch.tracking.zones import Points, Zone
from longwatch.video.recordings import Recording, named_apart
from longwatch.video.recordings.cameras import plain_name
from longwatch.video.recordings.filter import is_called


class Zones:
    def __init__(self, store: Store) -> None:
        self._store = store

    def __iter__(self) -> Iterator[Zone]:
        if not self._store.exists():
            return iter(())
        with self._store.reading() as db:
            return iter(zones_of(db))

    def add(self, name: str, points: Points, camera: str | None = None) -> Zone:
        """It replaces that camera's zone of the same name. With one camera, that is the default."""
        zone = Zone.of(name, points)
        records = self._store.records() if self._store.exists() else []
        recordings = named_apart(record.recording for record in records)
        own = {each.camera for each in recordings if not camera or is_called(each, camera)}
        if len(own) > 1 or not (own or camera):
            known = f" There are: {', '.join(sorted(own)[:20])}." if own else ""
            raise OptionError(f"A zone is for one camera. Name it with --camera.{known}")
        zone = Zone(zone.name, zone.points, own.pop() if own else camera)
        with self._store.writing() as db:
            put_zone(db, zone)
        return zone

    def remove(self, name: str, camera: str | None = None) -> Zone:
        own = named([*self], name)
        own = [z for z in own if not camera or plain_name(camera) == plain_name(z.camera or "")]
        if len(own) != 1:
            cameras = ", ".join(str(each.camera) for each in named([*self], name))
            raise OptionError(f"{name!r} is a zone of {cameras}. Name one with --camera.")
        with self._store.writing() as db:
            delete_zone(db, own[0])
        return own[0]


def named(zones: list[Zone], name: str) -> list[Zone]:
    if own := [each for each in zones if plain_name(each.name) == plain_name(name)]:
        return own
    known = ", ".join(sorted({each.name for each in zones}))
    raise OptionError(
        f"There is no zone {name!r}. {f'There are: {known}. ' * bool(known)}Add one to a library "
        'with `longwatch zone add`, or draw it here: --zone "NAME=X,Y X,Y X,Y".'
    )


def for_camera(zones: Iterable[Zone], recording: Recording) -> list[Zone]:
    """Of two with one name, the later counts."""
    own = (each for each in zones if not each.camera or is_called(recording, each.camera))
    return [*{plain_name(each.name): each for each in own}.values()]
