"""Suggestions for one document, from whatever has been learnt so far."""

import time

from recommender.documents import Document, Layer, Mention
from recommender.errors import InvalidInput, NotFound
from recommender.inception.messages import PredictRequest, write_reply
from recommender.services.linking.model_cache import ModelState
from recommender.services.linking.recommenders import Recommender
from recommender.services.linking.training import check_length
from recommender.services.service import Service
from recommender.storage.owners import ModelKey, matching


def predict(
    service: Service, recommender: Recommender, request: PredictRequest, deadline: float
) -> bytes:
    """The reply to INCEpTION."""
    annotator = recommender.annotator(request.project, request.layer, request.feature, request.user)
    key = recommender.model_key(annotator)
    mentions = suggest(service, recommender, request.document, key, request.rules, deadline)
    reply = write_reply(request, mentions)
    # Last, so that its thread does not hold up the reply.
    service.acceptance.offered(annotator, recommender.name, request.document, mentions)
    return reply


def suggest(
    service: Service,
    recommender: Recommender,
    document: Document,
    key: ModelKey | None,
    layer: Layer,
    deadline: float,
) -> list[Mention]:
    """Without a key, nobody's annotations are used."""
    check_length(document, service.settings.limits)
    linker = recommender.engine.linker(timeout=(deadline - time.monotonic()) / 2)
    state = service.model_cache.current(key) if key else ModelState()
    return linker.suggest(
        document,
        state.corpus.stats,
        state.model,
        layer=layer,
        offer=recommender.settings.offer,
        deadline=deadline,
    )


def find_model(
    service: Service,
    recommender: Recommender,
    project: int | None,
    user: str | None,
    layer: str | None,
    feature: str | None,
) -> ModelKey | None:
    """The one trained model that fits a partial description, or None if nothing is described."""
    if project is user is layer is feature is None:
        return None
    if user is None and recommender.settings.sharing == "none":
        raise InvalidInput("Each annotator has a model of their own, so name the 'user' too.")
    number = None if project is None else str(project)
    which = matching(recommender=recommender.home, project=number, layer=layer, feature=feature)
    with service.database.read() as connection:
        annotators = [snapshot.key for snapshot in service.snapshots.find(connection, which)]
    asked = ((recommender.model_key(one._replace(user=user)), one) for one in annotators)
    found = {key for key, annotator in asked if key.learns_from(annotator)}
    if not found:
        raise NotFound(
            f"'{recommender.name}' has learnt nothing for this project, user, layer and feature."
            " /status lists its models."
        )
    if len(found) > 1:
        choices = sorted(
            f"project {o.project}, layer {o.layer}, feature {o.feature}" for o in found
        )
        raise InvalidInput(f"Several models fit, so name one of these: {'; '.join(choices)}.")
    return found.pop()


find_teacher = find_model
