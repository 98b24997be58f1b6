"""Writes findings and missing names as a spreadsheet, or as one page that needs nothing else."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

from jinja2 import Environment, PackageLoader

from recommender.corpora.outputs import csv_rows
from recommender.documents import Candidate
from recommender.evaluation.review.audit import Finding, Kind
from recommender.evaluation.review.missing import MissingName
from recommender.evaluation.review.places import Place
from recommender.overwriting import starts_with

_FINDING_COLUMNS = (
    "kind,score,document,line,begin,end,before,text,after,"
    "link,link_label,proposed,proposed_label,why"
)
_NAME_COLUMNS = (
    "id,label,aliases,type,times,in_documents,score,dead_pointer,nearest,seen_at,example"
)
_GENERATOR = '<meta name="generator" content="Linkwright {}">'
_PLACES_IN_A_CELL = 200
"""A spreadsheet's cell holds 32,767 characters."""


def is_page(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".html", ".htm")


def is_audit(path: Path) -> bool:
    return _begins(path, _FINDING_COLUMNS, "audit")


def is_unused_list(path: Path) -> bool:
    """A list of missing names in which somebody has filled in an id is their work, and not ours."""
    if not _begins(path, _NAME_COLUMNS, "missing"):
        return False
    rows = path.read_bytes().splitlines()[1:]
    return is_page(path) or all(row.startswith(b",") for row in rows)


def write_findings(findings: Sequence[Finding], page: bool) -> bytes:
    if page:
        sections = {kind: [f for f in findings if f.kind == kind] for kind in get_args(Kind)}
        return _page("audit", sections=sections)
    return _table(
        _FINDING_COLUMNS,
        (
            [
                *(f.kind, f"{f.score:.3f}", at.document, at.line, at.begin, at.end),
                *(at.before, at.text, at.after, f.link, f.link_label),
                *((f.proposed.id, describe(f.proposed)) if f.proposed else ("", "")),
                f.why,
            ]
            for f in findings
            for at in [f.place]
        ),
    )


def write_missing_names(names: Sequence[MissingName], page: bool) -> bytes:
    if page:
        return _page("missing", names=names)
    return _table(
        _NAME_COLUMNS,
        (
            [
                *("", name.label, "|".join(name.aliases), name.type),
                *(len(name.places), name.documents, f"{name.score:.2f}", name.dead_pointer),
                "; ".join(f"{describe(one)} [{one.id}]" for one in name.nearest),
                _listed(name.places),
                f"{first.before}{first.text}{first.after}",
            ]
            for name in names
            for first in name.places[:1]
        ),
    )


def describe(candidate: Candidate) -> str:
    details = ", ".join(filter(None, (candidate.type, candidate.dates)))
    return f"{candidate.label} ({details})" if details else candidate.label


def _listed(places: Sequence[Place]) -> str:
    lines = list(dict.fromkeys(f"{place.document}:{place.line}" for place in places))
    if more := len(lines[_PLACES_IN_A_CELL:]):
        lines[_PLACES_IN_A_CELL:] = [f"and {more:,} more"]
    return "; ".join(lines)


def _table(columns: str, rows: Iterable[Iterable[object]]) -> bytes:
    return f"{columns}\r\n".encode("utf-8-sig") + csv_rows(rows)


def _page(command: str, **values: object) -> bytes:
    templates = Environment(
        loader=PackageLoader(__package__, "pages"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(f"{command}.html").render(command=command, **values)
    return page.encode(errors="backslashreplace")


def _begins(path: Path, columns: str, command: str) -> bool:
    return starts_with(f"{columns}|<!doctype html>.{{0,300}}{_GENERATOR.format(command)}")(path)
