"""Dates and numbers in a field's text. Light to import."""

import re
from functools import lru_cache
from typing import NamedTuple

from kb.dates import year_of
from kb.names import fold

# How the months begin in English, German, French, Italian, Spanish, Dutch and Latin.
_MONTHS = (
    "jan gen ene ian|feb fev|mar maa mrz mrt|apr avr abr|may mai mag mei|jun juin giu iun"
    "|jul juil lug iul|aug aou ago|sep set|oct okt ott|nov|dec dez dic"
)
_MONTH_OF = {
    start: number for number, starts in enumerate(_MONTHS.split("|"), 1) for start in starts.split()
}
_YEAR = r"(?:1\d|20)\d\d"
_DATE = re.compile(
    rf"""(?<![\w])(?:
      (?P<y1>{_YEAR})(?P<s>[-/.]?)(?P<m1>0\d|1[012])(?P=s)(?P<d1>[0-3]\d)
    | (?P<y5>{_YEAR})[-/.](?P<m5>\d\d?)[-/.](?P<d5>\d\d?)
    | (?P<d2>\d\d?)[-/.]\ ?(?P<m2>\d\d?)[-/.]\ ?(?P<y2>{_YEAR})
    | (?P<d3>\d\d?)(?:\.|st|nd|rd|th|er)?[ -]?(?:de\ |of\ )?
      (?P<m3>[^\W\d]{{3,10}})\.?,?[ -](?:de\ )?(?P<y3>{_YEAR})
    | (?P<m4>[^\W\d]{{3,10}})\.?\ (?P<d4>\d\d?)(?:st|nd|rd|th)?,?\ (?P<y4>{_YEAR})
    | (?P<y0>{_YEAR})
    )(?:T[\d:.+Z-]*)?(?![\w])""",
    re.VERBOSE,
)
_EARLY_YEAR = re.compile(r"(?i)-\d{3,4}|0\d{3}(?:-\d\d-\d\d)?|.{0,5}\d{1,4} ?(?:bce?|v\. ?chr\.?)")
_ABOUT = r"[ .:]*(?:(?:c|ca|circa|um|am|on|in|le|en|vers|about)[ .]+)?$"
_BORN = re.compile(rf"(?i)(?:\*|\b(?:b|born|geb|geboren|née?|nat[oa]|nacid[oa])){_ABOUT}")
_DIED = re.compile(
    rf"(?i)(?:[†✝]|[(?] ?[-–]|\b(?:d|died|ob|gest|gestorben|mort[eoa]?|overleden)){_ABOUT}"
)
_DASH = re.compile(rf"\?? ?[-–—]{_ABOUT}")
_NUMBER = re.compile(r"[^\w]{0,3}(?:[A-Z]{3} ?)?(\d[\d,.' ]*?)(?:[.,](\d\d?))? ?[^\d]{0,4}")


class Date(NamedTuple):
    year: int
    day: int
    """Month and day in either order, since 3/4 may mean both; 0 if they are not given."""


@lru_cache(maxsize=1 << 16)
def dates_in(text: str) -> tuple[Date, ...]:
    """The dates of a field, a span or a note, with a beginning first and an end second.

    Those are told by a mark such as "b." or "†", else by a dash between them, else by their order.
    An end without a beginning follows a date of the year 0.
    """
    if _EARLY_YEAR.fullmatch(text) and (year := year_of(text)):
        return (Date(year, 0),)
    dates: list[Date] = []
    placed: dict[int, Date] = {}
    after = 0
    for found in _DATE.finditer(text):
        parts = {name[0]: part for name, part in found.groupdict().items() if part}
        low, high = sorted([_month(parts.get("m", "0")), int(parts.get("d", 0))])
        dates.append(Date(int(parts["y"]), low and 32 * low + high))
        before, after = text[max(after, found.start() - 40) : found.start()], found.end()
        if _BORN.search(before):
            placed.setdefault(0, dates[-1])
        elif not placed and len(dates) > 1 and _DASH.fullmatch(before):
            placed = dict(enumerate(dates[-2:]))
        elif _DIED.search(before) or (len(dates) == 1 and before.strip() == "–"):
            placed.setdefault(1, dates[-1])
    if 1 in placed:
        return placed.get(0, Date(0, 0)), placed[1]
    return (placed[0],) if placed else tuple(dates)


def without_dates(text: str) -> str:
    return _DATE.sub(" ", text)


def number_in(text: str) -> float | None:
    """The amount in a text such as "$1,299.00" or "12,5 cm"."""
    if len(text) > 24 or not (found := _NUMBER.fullmatch(text)):
        return None
    return float(re.sub(r"\D", "", found[1]) + "." + (found[2] or "0"))


def _month(text: str) -> int:
    key = fold(text)
    return int(text) if text.isdigit() else _MONTH_OF.get(key[:4]) or _MONTH_OF.get(key[:3], 0)
