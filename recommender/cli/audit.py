"""`linkwright audit`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recommender.cli import offline
from recommender.cli.options import force_option

if TYPE_CHECKING:
    from recommender.settings import Settings


@click.command("audit")
@click.argument("annotated", nargs=-1, required=True, type=offline.EXISTING)
@offline.report_option
@force_option
@offline.with_annotation_options
def command(
    settings: Settings,
    annotated: tuple[Path, ...],
    output: Path | None,
    force: bool,
    layer: str | None,
    feature: str | None,
    user: str | None,
    recommender: str | None,
) -> None:
    """List wrong links, missed mentions and dead links, likeliest first.

    ANNOTATED is TEI, XMI or NIF files, an INCEpTION project export (zip), or folders of these.

    \b
      linkwright audit letters/ --kb indices/ -o audit.html
    """
    from recommender.evaluation.review.reports import is_audit, is_page, write_findings
    from recommender.overwriting import check_outputs

    check_outputs([output], [*annotated, *settings.input_files], is_audit, force)
    linkwright = offline.open_linkwright(settings, recommender)
    corpus = linkwright.read(*annotated, layer=layer, feature=feature, user=user)
    offline.prepare(linkwright)
    findings = linkwright.audit(corpus)
    offline.note(*linkwright.warnings(corpus, dead_links=False))
    if untouched := sum(not document.annotations for document in corpus.documents):
        offline.note(f"Documents without annotations, which are not checked: {untouched:,}.")
    offline.write_report(output, write_findings(findings, is_page(output)))
    kinds = Counter(finding.kind for finding in findings)
    offline.say(
        f"Documents {len(corpus.documents):,}. To check: links {kinds['wrong link']:,},"
        f" missed mentions {kinds['missed mention']:,}, dead links {kinds['dead link']:,}."
    )
