"""Zones, and the alerts that were raised, in their tables. Both outlast the videos."""

import json
import sqlite3
from datetime import datetime

from longwatch.common.times import Interval
from longwatch.library.results import PastAlert
from longwatch.tracking.zones import Zone


def zones_of(db: sqlite3.Connection) -> list[Zone]:
    rows = db.execute("SELECT name, points, camera FROM zones ORDER BY camera, name")
    return [Zone(name, [*map(tuple, json.loads(text))], camera) for name, text, camera in rows]


def put_zone(db: sqlite3.Connection, zone: Zone) -> None:
    values = [zone.camera, zone.name, json.dumps(zone.points)]
    db.execute("INSERT OR REPLACE INTO zones VALUES (?, ?, ?)", values)


def delete_zone(db: sqlite3.Connection, zone: Zone) -> None:
    db.execute("DELETE FROM zones WHERE camera = ? AND name = ?", [zone.camera, zone.name])


def put_alert(db: sqlite3.Connection, alert: PastAlert) -> None:
    values = [alert.time.timestamp(), alert.camera, alert.rule, alert.sure]
    db.execute("INSERT INTO alerts VALUES (?, ?, ?, ?)", values)


def alerts_in(db: sqlite3.Connection, period: Interval) -> list[PastAlert]:
    rows = db.execute("SELECT * FROM alerts WHERE time BETWEEN ? AND ? ORDER BY time", period)
    return [
        PastAlert(datetime.fromtimestamp(time_s).astimezone(), camera, rule, bool(sure))
        for time_s, camera, rule, sure in rows
    ]
