"""Suggestions for one document, from whatever has been learnt so far."""

import time

from recommender.documents import Document, Layer, Mention
from recommender.errors import InvalidInput, NotFound
from recommender.inception.messages import PredictRequest, write_reply
from recommender.services.linking.learnt import Learnt
from recommender.services.linking.recommenders import Recommender
from recommender.services.linking.training import check_length
from recommender.services.service import Service
from recommender.storage.owners import CURATOR, Owner, matching


def predict(
    service: Service, recommender: Recommender, request: PredictRequest, deadline: float
) -> bytes:
    """The reply to INCEpTION."""
    annotator = recommender.owner(request.project, request.layer, request.feature, request.user)
    teacher = recommender.teacher(annotator)
    mentions = suggest(service, recommender, request.document, teacher, request.rules, deadline)
    reply = write_reply(request, mentions)
    # Last, so that its thread does not hold up the reply.
    service.scorekeeper.offered(annotator, recommender.name, request.document, mentions)
    return reply


def suggest(
    service: Service,
    recommender: Recommender,
    document: Document,
    teacher: Owner | None,
    layer: Layer,
    deadline: float,
) -> list[Mention]:
    """Without a teacher, nobody's annotations are used."""
    check_length(document, service.settings.limits)
    linker = recommender.engine.linker(patience=(deadline - time.monotonic()) / 2)
    learnt = service.learnt.current(teacher) if teacher else Learnt()
    return linker.suggest(
        document,
        learnt.corpus.memory,
        learnt.model,
        layer=layer,
        offer=recommender.settings.offer,
        deadline=deadline,
    )


def find_teacher(
    service: Service,
    recommender: Recommender,
    project: int | None,
    user: str | None,
    layer: str | None,
    feature: str | None,
) -> Owner | None:
    """The one trained model that fits a partial description, or None if nothing is described."""
    if project is user is layer is feature is None:
        return None
    sharing = recommender.settings.sharing
    if user is None and sharing == "none":
        raise InvalidInput("Each annotator has a model of their own, so name the 'user' too.")
    which = matching(
        recommender=recommender.home,
        project=None if project is None else str(project),
        user={"none": user, "project": None, "curated": CURATOR}[sharing],
        layer=layer,
        feature=feature,
    )
    with service.database.read() as connection:
        found = {recommender.teacher(s.owner) for s in service.snapshots.find(connection, which)}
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
