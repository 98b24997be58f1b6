"""Graphs and links as files. Light to import."""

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
