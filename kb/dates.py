"""Years in dates as registers write them: "1815-12-10", "10.12.1815", "c. 427 BC", "1815–1852"."""

import re

_ISO = re.compile(r"([-+]?\d{4})(?:-\d\d-\d\d.*)?")
_YEAR = re.compile(r"(?<![\dXx])(\d{4})(?:\d{4})?(?![\dXx])")
# A year before 1000 must stand alone, or it could be a day, a century or a two-digit year.
_SHORT_YEAR = re.compile(r"(?<![^\s(~])(?:ca?\.)?(-?\d{1,3})(?=$|[\s?)])")
_BEFORE_CHRIST = re.compile(r"(?i)\b(?:b\.? ?c\b|bce\b|v\. ?(?:chr|u\. ?z)|av\. ?j|a\. ?c\b)")
_CENTURY = re.compile(r"(?i)\b(?:jh|jahrh|cent|si[eè]cle|siglo|sec)")
_SPAN = re.compile(r"(.*\d{3}[^\d-]*?)\s*(?:[–—]|-(?!\d\d?(?!\d|[./ ])))\s*(.*)")
_BARE_SPAN = re.compile(r"(?:^|[(,] ?)(1\d{3}|20\d\d) ?[-–—] ?(1\d{3}|20\d\d)\)?$")

_LAST_YEAR = 2100

Years = tuple[int | None, int | None]


def year_of(date: str) -> int | None:
    """Negative before the common era. Of alternatives, the first."""
    if iso := _ISO.fullmatch(date):
        return _plausible(int(iso[1]))
    date = date[:100]
    found = _YEAR.findall(date)[:1] or ([] if _CENTURY.search(date) else _SHORT_YEAR.findall(date))
    year = max(map(int, found), default=0)  # Not the day.
    return _plausible(-abs(year) if _BEFORE_CHRIST.search(date) else year)


def years_of(date: str) -> Years:
    """The first and last year of a span, or the year of a single date."""
    if not (span := _SPAN.fullmatch(date[:100])):
        return year_of(date), None
    start, end = year_of(span[1]), year_of(span[2])
    return (-start if start and end and end < 0 < start else start), end


def plain_span(text: str) -> Years | None:
    """A span that needs no heading to be one: "1815-1852", alone or at the end of a name."""
    span = _BARE_SPAN.search(text) if text[-2:-1].isdigit() else None
    return (int(span[1]), int(span[2])) if span and span[1] <= span[2] else None


def _plausible(year: int) -> int | None:
    """A greater number is a placeholder, a spreadsheet's count of days, or of another calendar."""
    return year if year and year <= _LAST_YEAR else None
