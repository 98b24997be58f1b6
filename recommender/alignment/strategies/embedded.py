"""The paper's strategies that read the GCN's embeddings."""

import numpy as np
import torch

from recommender.alignment.gcn.aligner import Gcn
from recommender.alignment.gcn.loss import distances_to
from recommender.alignment.strategies.choices import Choice, Question, highest

MASKS = 25
TEMPERATURE = 0.1


def coreset(question: Question, gcn: Gcn) -> list[Choice]:
    vectors = gcn.vectors()
    askable = vectors[question.askable]
    _, nearest = gcn.nearest(askable, vectors[question.matched])
    gaps = nearest.amin(dim=1)
    choices = []
    for _ in range(min(question.limit, len(askable))):
        place = int(gaps.argmax())
        gap = float(gaps[place])
        reason = f"The farthest from every matched or chosen node, at distance {gap:.2f}."
        choices.append(Choice(int(question.askable[place]), gap, reason))
        gaps = torch.minimum(gaps, (askable - askable[place]).abs_().sum(dim=1))
        gaps[place] = -1
    return choices


def by_dropout(question: Question, gcn: Gcn, strategy: str) -> list[Choice]:
    """The softmax is over each node's nearest candidates, which hold nearly all of its mass."""
    measure = strategy.removeprefix("certainty-")
    nodes, candidates = gcn.shortlist(question.askable)
    random = torch.Generator(candidates.device).manual_seed(int(question.random.integers(1 << 62)))
    mean, votes = torch.zeros((2, *candidates.shape), device=candidates.device)
    mean_entropy = torch.zeros(len(nodes), device=candidates.device)
    for _ in range(MASKS):
        vectors = gcn.vectors(random)
        chances = (-distances_to(vectors[nodes], vectors, candidates) / TEMPERATURE).softmax(dim=1)
        mean += chances / MASKS
        mean_entropy += torch.special.entr(chances).sum(dim=1) / MASKS
        votes[torch.arange(len(nodes)), chances.argmax(dim=1)] += 1
    entropy = torch.special.entr(mean).sum(dim=1)
    measures = {
        "entropy": entropy,
        "variation-ratio": 1 - votes.amax(dim=1) / MASKS,
        "bald": entropy - mean_entropy,
    }
    values = np.zeros(len(gcn.model.embeddings))
    values[nodes] = measures[measure].cpu().numpy()
    sign, verdict = (1, "unsure") if measure == strategy else (-1, "sure")
    return highest(
        question,
        sign * values,
        lambda node: f"Among those the GCN is most {verdict} of: {measure} {values[node]:.3f}.",
    )
