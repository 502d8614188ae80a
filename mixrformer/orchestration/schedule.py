"""Reading when to retrain."""

import re
from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

from mixrformer.errors import UserError

_UNITS = {"s": "seconds", "m": "minutes", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Timetable:
    interval: timedelta | None
    cron: str | None
    timezone: str


def timetable(every: str | None, cron: str | None, timezone: str) -> Timetable:
    if bool(every) == bool(cron):
        raise UserError("Give one of --every and --cron, such as: mixrformer schedule --every 1h")
    try:
        ZoneInfo(timezone)
    except KeyError, ValueError, OSError:
        raise UserError(f"There is no time zone {timezone!r}. One is Europe/Lisbon.") from None
    if not every:
        return Timetable(None, cron, timezone)
    match = re.fullmatch(r"\s*(\d{1,5}(?:\.\d+)?)\s*([a-z]+)\s*", every.lower())
    if not match or match[2] not in _UNITS or not float(match[1]):
        raise UserError(f"--every takes a number and s, m, h, d or w, such as 1h; not {every!r}.")
    return Timetable(timedelta(**{_UNITS[match[2]]: float(match[1])}), None, timezone)
