"""Tells apart the projects that have the same id in different installations of INCEpTION."""

from collections.abc import Callable, Iterable

from recommender.documents import Document
from recommender.services.service import Service
from recommender.storage.owners import ModelKey, matching, text_digest
from recommender.storage.projects import find_names


def identify(
    service: Service, annotator: ModelKey, name: str, sent: Callable[[], Iterable[Document]]
) -> ModelKey:
    """A new name means another project, unless the annotator's work shows it to be a renaming."""
    if not name:
        return annotator
    which = matching(recommender=annotator.recommender, project=annotator.project)
    with service.database.read() as connection:
        projects = {known: key.project for key, known in find_names(connection, which)}
    if name in projects or not projects:
        return annotator._replace(project=projects.get(name, annotator.project))
    documents = {text_digest(document.text): document for document in sent()}
    for project in dict.fromkeys(projects.values()):
        if _continues(service, key := annotator._replace(project=project), documents):
            return key
    return annotator._replace(project=f"{annotator.project} {name}")


def _continues(service: Service, key: ModelKey, documents: dict[str, Document]) -> bool:
    """Whether one of the documents still has every link that is stored for it."""
    with service.database.read() as connection:
        entries = service.snapshots.manifest(connection, key).documents
        shared = [e.digest for e in entries if e.text in documents and not e.unopened]
        for _, stored in service.snapshots.documents(connection, key, shared):
            links = {annotation for annotation in stored.annotations if annotation.labels}
            if links and links <= set(documents[text_digest(stored.text)].annotations):
                return True
    return False
