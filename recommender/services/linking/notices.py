"""Tells those who run the service about predictions that fell short, and what cures them."""

import logging
from typing import Any, Literal

from recommender.services.linking.recommenders import Recommender
from recommender.services.service import Service
from recommender.storage.notices import Notice, add_notice, clear_notices, find_notices
from recommender.storage.owners import ModelKey, owners

Kind = Literal["partial", "timeout", "endpoint", "unopened", "plain_ids"]

MORE_TIME = (
    "Split long documents, or raise limits.predict_seconds together with INCEpTION's"
    " recommender.external.read-timeout."
)
_MESSAGES = {
    "partial": "Time ran out, and an annotator got suggestions for only {detail} of a document."
    f" The next prediction goes on from there. {MORE_TIME}",
    "timeout": "Time ran out after {detail} of a document, so the prediction was refused."
    f" {MORE_TIME}",
    "endpoint": "An annotator was offered only local and already linked entities: {detail}",
    "unopened": "No trained model answered for a document that had not been opened, since"
    " INCEpTION 32 to 40 does not say for whom it asks. For bulk prediction, end the Remote URL in"
    " /{recommender}/as/USER, or use a recommender with sharing.",
    "plain_ids": "Ids such as '{detail}' are no IRIs, so a knowledge base feature in INCEpTION"
    " cannot resolve them. For such a feature, set the knowledge base's base_iri.",
}

log = logging.getLogger(__name__)


def report(
    service: Service, recommender: Recommender, annotator: ModelKey, kind: Kind, detail: str = ""
) -> None:
    def write() -> None:
        times = add_notice(service.database, annotator, recommender.name, kind, detail)
        if times == 1 or kind not in {"unopened", "plain_ids"}:
            message = _message(recommender.name, kind, detail)
            log.warning("'%s', project %d: %s", recommender.name, annotator.project_id, message)

    service.acceptance.later(write)


def withdraw(service: Service, recommender: Recommender, annotator: ModelKey, kind: Kind) -> None:
    service.acceptance.later(
        lambda: clear_notices(service.database, annotator, recommender.name, kind)
    )


def recent(service: Service, recommenders: list[Recommender]) -> list[dict[str, Any]]:
    """One for each recommender, project and kind, with the latest detail."""
    by_name = {recommender.name: recommender for recommender in recommenders}
    with service.database.read() as connection:
        found = find_notices(connection, owners.c.recommender.in_({r.home for r in recommenders}))
    merged: dict[tuple[str, str, str], dict[str, Any]] = {}
    for notice in found:
        if notice.offered_by in by_name and not _is_cured(by_name[notice.offered_by], notice):
            group = notice.offered_by, notice.key.project, notice.kind
            merged[group] = {
                "recommender": notice.offered_by,
                "project": notice.key.project_id,
                "kind": notice.kind,
                "count": notice.times + merged.get(group, {}).get("count", 0),
                "last": notice.last,
                "message": _message(notice.offered_by, notice.kind, notice.detail),
            }
    return list(merged.values())


def _is_cured(recommender: Recommender, notice: Notice) -> bool:
    if notice.kind != "plain_ids":
        return False
    kb = recommender.engine.local_knowledge_base()
    return kb is None or not kb.entities([notice.detail])


def _message(recommender: str, kind: str, detail: str) -> str:
    return _MESSAGES[kind].format(recommender=recommender, detail=detail)
