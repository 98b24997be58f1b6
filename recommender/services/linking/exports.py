"""Learning from an INCEpTION project export, the only place where rejections are found."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from recommender.errors import InvalidInput
from recommender.inception.export import read_export
from recommender.services.linking.projects import identify
from recommender.services.linking.recommenders import Recommender
from recommender.services.linking.training import check_length, store
from recommender.services.service import Service
from recommender.storage.owners import ModelKey
from recommender.storage.snapshots import Update, by_content


class Imported(NamedTuple):
    project: int
    layer: str
    feature: str
    user: str
    documents: int
    annotations: int
    rejections: int
    kept_newer: bool
    """Whether the service has newer annotations of this user, which stay."""


def train_from_export(
    service: Service,
    recommender: Recommender,
    file: Path | IO[bytes],
    project: int | None = None,
    layer: str | None = None,
    feature: str | None = None,
    progress: Callable[[list[str]], Iterable[str]] = iter,
) -> tuple[list[Imported], set[ModelKey]]:
    """Replaces the snapshot of each user in the export, unless the stored one is newer.

    Also returns the keys of the models that learn from them.
    """
    export = read_export(file, layer, feature, bool(recommender.engine.names), progress)
    project = export.project if project is None else project
    if project is None:
        raise InvalidInput(
            "The export does not tell the project's id, so give it as 'project'. /status shows"
            " it once an annotator has worked on the project with this recommender."
        )
    users = {user: documents for user, documents in export.users.items() if documents}
    if not users:
        raise InvalidInput(f"The export has no annotations on the layer {export.layer}.")
    for documents in users.values():
        for document in documents:
            check_length(document, service.settings.limits)

    imported, keys = [], set()
    for user, documents in users.items():
        annotated = [replace(d, rejections=()) for d in documents if d.annotations]
        # Kept apart, so that they outlast the ordinary trains that replace the annotations.
        rejected = [replace(d, annotations=(), span_types={}) for d in documents if d.rejections]
        unopened = [d for d in annotated if export.states[user, d.name] == "NEW"]
        key = recommender.annotator(project, export.layer, export.feature, user)
        key = identify(service, key, export.name, annotated.copy)
        update = Update(
            by_content(annotated), export.last_change, by_content(unopened), by_content(rejected)
        )
        kept_newer = store(service, recommender, key, export.name, update).overtaken
        keys |= service.model_keys(key)
        counts = (
            len(annotated),
            sum(len(d.annotations) for d in annotated),
            sum(len(d.rejections) for d in rejected),
        )
        imported.append(Imported(project, export.layer, export.feature, user, *counts, kept_newer))
    return imported, keys
