"""Links as files. Light to import."""

import re
from typing import Literal, NamedTuple

FormatName = Literal["csv", "sssom", "turtle", "oaei"]


class Format(NamedTuple):
    suffix: str
    media_type: str


FORMATS: dict[FormatName, Format] = {
    "csv": Format(".csv", "text/csv"),
    "sssom": Format(".sssom.tsv", "text/tab-separated-values"),
    "turtle": Format(".ttl", "text/turtle"),
    "oaei": Format(".rdf", "application/rdf+xml"),
}
EXPORT_START = (
    r"left,right,status,confidence,left_name,|#(mapping_tool:| Written by) Linkwright"
    r"|<\?xml.*urn:linkwright:left"
)
"""How an export begins, in any format."""
# A spreadsheet would run such a cell, so it is written after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
