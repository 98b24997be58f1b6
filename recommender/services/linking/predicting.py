"""Suggestions for one document, from whatever has been learnt so far."""

import time
from functools import partial
from typing import NamedTuple

from kb.errors import KnowledgeBaseError
from kb.vocabulary import is_iri
from recommender.documents import Document, Layer, Mention
from recommender.errors import InvalidInput, NotFound, Unavailable
from recommender.inception.messages import PredictRequest, write_reply
from recommender.inception.schema import INITIAL_USER, NAMED_ENTITY
from recommender.services.linking import notices
from recommender.services.linking.model_cache import ModelState
from recommender.services.linking.projects import identify
from recommender.services.linking.recommenders import Recommender
from recommender.services.linking.resuming import resume
from recommender.services.linking.training import check_length
from recommender.services.service import Service
from recommender.storage.owners import ModelKey, matching
from recommender.storage.partial_results import PartialResults
from recommender.storage.projects import find_names


class Reply(NamedTuple):
    body: bytes
    partial: bool


def predict(
    service: Service,
    recommender: Recommender,
    request: PredictRequest,
    deadline: float,
    stand_in: str | None = None,
) -> Reply:
    """The reply to INCEpTION. `stand_in` is the user to assume where it names none."""
    document = check_length(request.document, service.settings.limits)
    annotator = recommender.annotator(request.project, request.layer, request.feature, request.user)
    annotator = identify(service, annotator, request.project_name, lambda: [document])
    state = _model_for(service, recommender, annotator, stand_in)
    report = partial(notices.report, service, recommender, annotator)
    linker = recommender.engine.linker(timeout=(deadline - time.monotonic()) / 2)
    inputs = document, state.corpus.stats, state.model, request.rules, recommender.settings.offer
    suggest = partial(linker.suggest_until, deadline, *inputs)

    # Bulk prediction marks a document as finished on whatever it gets.
    in_bulk = recommender.settings.candidates == 1 or request.user == INITIAL_USER
    remarks: list[str] = []
    if in_bulk:
        found = suggest()
    else:
        stored = PartialResults(service.database, annotator, recommender.name, document.text)
        try:
            found = resume(stored, document, suggest, deadline)
        except KnowledgeBaseError as error:
            linker = recommender.engine.linker(offline=True)
            found = linker.suggest_until(deadline, *inputs)
            report("endpoint", str(error))
            remarks.append("The knowledge base does not answer, so candidates may be missing")
    if found.reached < len(document.text):
        share = f"{100 * found.reached // len(document.text)}%"
        report("timeout" if in_bulk else "partial", share)
        if in_bulk:
            live = linker.kb and linker.kb.live
            raise Unavailable(
                f"Time ran out after {share} of the document, and bulk prediction needs all of it. "
                + ("The knowledge base's endpoint may be slow: try again. " if live else "")
                + notices.MORE_TIME
            )
        remarks.append(f"So far only the first {share} of this document has suggestions")
    incomplete = bool(remarks)
    correcting = request.takes_corrections and not in_bulk and time.monotonic() < deadline
    corrections = _corrections(recommender, document, state) if correcting else []

    ids = (candidate.id for mention in found.mentions for candidate in mention.candidates)
    if recommender.engine.names and (plain := next((i for i in ids if not is_iri(i)), None)):
        report("plain_ids", plain)
        if (request.layer, request.feature) == (NAMED_ENTITY, "identifier"):
            remarks.append("INCEpTION cannot resolve plain ids: Linkwright needs a base_iri")
    body = write_reply(request, found.mentions, corrections, remarks)
    if request.user != INITIAL_USER:  # Last, so that its thread does not hold up the reply.
        service.acceptance.offered(annotator, recommender.name, document, found.mentions)
    return Reply(body, incomplete)


def _corrections(recommender: Recommender, document: Document, state: ModelState) -> list[Mention]:
    """Without live searches, for which no time is set aside."""
    linker = recommender.engine.linker()
    if linker.kb is None:
        return []
    if linker.kb.live:
        linker = recommender.engine.linker(offline=True)
    return linker.corrections(document, state.corpus.stats, state.model)


def _model_for(
    service: Service, recommender: Recommender, annotator: ModelKey, stand_in: str | None
) -> ModelState:
    key = recommender.model_key(annotator)
    if key.user != INITIAL_USER:
        return service.model_cache.current(key)
    if stand_in is None:
        with service.database.read() as connection:
            which = matching(**key._replace(user=None)._asdict())
            snapshots = service.snapshots.find(connection, which)
        if any(s.key != key and s.key.project == key.project for s in snapshots):
            notices.report(service, recommender, annotator, "unopened")
        return service.model_cache.current(key)
    state = service.model_cache.current(key._replace(user=stand_in))
    if not state.corpus.by_sources:
        raise NotFound(
            f"The URL names the user '{stand_in}', from whom '{recommender.name}' has learnt"
            " nothing on this project, layer and feature. The console lists the models."
        )
    notices.withdraw(service, recommender, annotator, "unopened")
    return state


def link(
    service: Service, recommender: Recommender, document: Document, key: ModelKey | None
) -> list[Mention]:
    """For the whole text, however long it takes. Without a key, nobody's annotations are used."""
    check_length(document, service.settings.limits)
    linker = recommender.engine.linker(timeout=service.settings.limits.predict_seconds / 2)
    state = service.model_cache.current(key) if key else ModelState()
    offer = recommender.settings.offer
    return linker.suggest(document, state.corpus.stats, state.model, Layer(), offer)


def find_model(
    service: Service,
    recommender: Recommender,
    project: int | None,
    user: str | None,
    layer: str | None,
    feature: str | None,
    project_name: str | None = None,
) -> ModelKey | None:
    """The one trained model that fits a partial description, or None if nothing is described."""
    if project is user is layer is feature is project_name is None:
        return None
    if user is None and recommender.settings.sharing == "none":
        raise InvalidInput("Each annotator has a model of their own, so name the 'user' too.")
    number = None if project is None else str(project)
    which = matching(recommender=recommender.home, project=number, layer=layer, feature=feature)
    with service.database.read() as connection:
        annotators = [snapshot.key for snapshot in service.snapshots.find(connection, which)]
        names = find_names(connection, which)
    if project_name is not None:
        named = {key.project for key, name in names if name == project_name}
        annotators = [one for one in annotators if one.project in named]
    asked = ((recommender.model_key(one._replace(user=user)), one) for one in annotators)
    found = {key for key, annotator in asked if key.learns_from(annotator)}
    if not found:
        raise NotFound(
            f"'{recommender.name}' has learnt nothing for this project, user, layer and feature."
            " /status lists its models."
        )
    if len(found) > 1:
        called = {key.project: f" (project_name {name!r})" for key, name in names}
        choices = sorted(
            f"project {key.project_id}{called.get(key.project, '')}, layer {key.layer},"
            f" feature {key.feature}"
            for key in found
        )
        raise InvalidInput(f"Several models fit, so name one of these: {'; '.join(choices)}.")
    return found.pop()
