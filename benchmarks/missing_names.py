"""Takes entities out of registers, and sees which of them `linkwright missing` finds again.

    python benchmarks/missing_names.py CORPORA [--split test] [--write]

CORPORA holds the linking corpora. Of those that annotate people, every fourth entity that is
mentioned is taken out, in two turns. A person counts as found if one listed name holds two of
their mentions, or half, and is of them more than of anything else. Only people who are named twice
or more count.

Each corpus is scored by a model of unknown names that was fitted on the train splits of the others.
With --write, the model is fitted on all and replaces the package's.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import lightgbm
import numpy as np
from linking_corpora import LinkingCorpus
from rapidfuzz import fuzz

from kb.index.local import Index, build_index
from kb.names import name_key
from kb.names.forms import Category, category_of
from recommender.api import Corpus, Document, MissingName
from recommender.corpora.corpus import blank
from recommender.evaluation.review import missing
from recommender.evaluation.review.name_words import FEATURES, Word, capitalised_words
from recommender.evaluation.tables import table
from recommender.linking.linker import Linker

NAMES = ("depositions-1641", "bahr-schnitzler", "ehri-czech", "jean-paul")
TURNS = 4
NAMED = 75
"""How like a part of the label a mention must be to be a name, as opposed to "your wife"."""
ROWS = 2_000
IN_THE_REGISTER = {
    **dict.fromkeys(("from_family_name", "from_given_name", "from_other_name", "words_lacking"), 1),
    **dict.fromkeys(("other_given_name", "mean_other_given_name"), 1),
    **dict.fromkeys(("named_with_before", "named_with_after", "mean_known_person"), -1),
    **dict.fromkeys(("known_person", "link", "mean_link", "span"), -1),
    **dict.fromkeys(("family_names", "given_name"), 0),
}
"""These features tell of the word's own entries. At 1 they can only speak for its lacking one."""


class Examples(NamedTuple):
    rows: np.ndarray
    name: np.ndarray
    """1 or 0 for each row, or NaN where the corpus does not tell. So too `unknown`."""
    unknown: np.ndarray


class Trial:
    def __init__(self, corpus: LinkingCorpus, data_dir: Path, folder: Path, turn: int) -> None:
        self.corpus = corpus
        self.entities = {entity.iri: entity for entity in corpus.linker(data_dir, "off").kb}
        uses = Counter(i for d in corpus.documents for a in d.annotations for i in a.labels)
        used = sorted(uses, key=lambda iri: (category_of(self.entities[iri]), uses[iri], iri))
        self.removed = set(used[turn::TURNS])
        folder.mkdir()
        build_index((e for iri, e in self.entities.items() if iri not in self.removed), folder, {})
        self.kb = Index(folder)
        self.linker = Linker(self.kb)

    def documents(self, split: str) -> list[Document]:
        """For "dev", all but the test split. A corpus without splits is taken whole."""
        pairs = zip(self.corpus.documents, self.corpus.splits, strict=True)
        return [
            d for d, its in pairs if (its == "test") == (split == "test")
        ] or self.corpus.documents

    def read(self, given: list[Document], train: list[Document]):
        corpus = Corpus(given)
        mentions, sightings = missing.read_through(self.linker, self.kb, corpus, train, False)
        return corpus, sightings, *capitalised_words(mentions, self.kb)

    def examples(self, documents: list[Document]) -> Examples:
        """From the whole, and from a small batch, which has less to tell about each word."""
        parts = []
        for batch in (documents, documents[::8]):
            _, _, words, rows = self.read(list(map(blank, batch)), [])
            parts.append(self.labelled(batch, words, rows))
        return Examples(*map(np.concatenate, zip(*parts, strict=True)))

    def labelled(self, documents: list[Document], words: list[Word], rows: np.ndarray) -> Examples:
        marks = {(d.name, n): a for d in documents for a in d.annotations for n in range(*a[:2])}
        name, unknown = np.zeros(len(words)), np.full(len(words), np.nan)
        for number, word in enumerate(words):
            if (mark := marks.get((word.document.name, word.begin))) is None:
                continue
            if not mark.labels or category_of(self.entities[mark.labels[0]]) is Category.WORK:
                name[number] = np.nan
            elif self._names(word.folded, mark.labels[0]):
                name[number], unknown[number] = 1, mark.labels[0] in self.removed
        # Editors leave some names untagged, as in signatures.
        names = {word.folded for word, is_name in zip(words, name, strict=True) if is_name == 1}
        name[(name == 0) & [word.folded in names for word in words]] = np.nan
        return Examples(rows, name, unknown)

    def _names(self, text: str, iri: str) -> bool:
        known = name_key(" ".join(self.entities[iri].labels + self.entities[iri].aliases)).split()
        words = (word for word in name_key(text).split() if len(word) > 2)
        return any(fuzz.ratio(word, other) >= NAMED for word in words for other in known)

    def without_removed(self, document: Document, keep_links: bool) -> Document:
        marks = (
            a if keep_links and self.removed.isdisjoint(a.labels) else a._replace(labels=())
            for a in document.annotations
        )
        return replace(document, annotations=tuple(marks))

    def figures(self, documents: list[Document], names: list[MissingName]) -> np.ndarray:
        """People, those found, those in the first 100, names, the first 50 and the right ones."""
        owner, named = {}, Counter()
        for document in documents:
            for begin, end, labels in document.annotations:
                if not labels or not self.removed.isdisjoint(labels):
                    meant = labels[0] if labels else "unlinked"
                    owner |= {(document.name, offset): meant for offset in range(begin, end)}
                    named[meant] += bool(labels) and self._names(document.text[begin:end], meant)
        people = {
            iri
            for iri, count in named.items()
            if count > 1 and category_of(self.entities[iri]) is Category.PERSON
        }
        ranks, lacking = {}, []
        for rank, name in enumerate(names):
            meant = Counter(owner.get((place.document, place.end - 1)) for place in name.places)
            iri, count = meant.most_common(1)[0]
            lacking.append(iri is not None)
            if iri in people and count >= min(2, named[iri] / 2):
                ranks.setdefault(iri, rank)
        early = sum(rank < 100 for rank in ranks.values())
        return np.array(
            [len(people), len(ranks), early, len(names), len(lacking[:50]), sum(lacking[:50])]
        )


def fit(examples: list[Examples]) -> list[lightgbm.Booster]:
    """The first model does not see a word's own entries, so known names stand for unknown ones."""
    in_the_text = {
        name: int("names_" in name or "_like_" in name)
        for name in FEATURES
        if name not in IN_THE_REGISTER
    }
    return [
        _fit([(one.rows, one.name) for one in examples], in_the_text | {"given_name": 1}),
        _fit([(one.rows, one.unknown) for one in examples], IN_THE_REGISTER),
    ]


def _fit(examples: list[tuple[np.ndarray, np.ndarray]], signs: dict[str, int]) -> lightgbm.Booster:
    """Each corpus weighs the same, and so does each word in it, however often it occurs."""
    examples = [(rows[~np.isnan(labels)], labels[~np.isnan(labels)]) for rows, labels in examples]
    weights = [np.exp(-rows[:, FEATURES.index("count")]) for rows, _ in examples]
    data = lightgbm.Dataset(
        np.concatenate([rows * [name in signs for name in FEATURES] for rows, _ in examples]),
        np.concatenate([labels for _, labels in examples]),
        weight=np.concatenate([weight * ROWS / weight.sum() for weight in weights]),
        feature_name=list(FEATURES),
    )
    settings = {"objective": "binary", "num_leaves": 8, "learning_rate": 0.1, "lambda_l2": 20}
    settings |= {"min_data_in_leaf": 100, "feature_fraction": 0.6, "seed": 0, "num_threads": 1}
    monotone = {"monotone_constraints": [signs.get(name, 0) for name in FEATURES], "verbose": -1}
    return lightgbm.train(settings | monotone, data, 100)


def score(trial: Trial, models: list[lightgbm.Booster], split: str) -> dict[str, np.ndarray]:
    documents = trial.documents(split)
    done, rest = documents[::3], [d for n, d in enumerate(documents) if n % 3]
    settings = {
        "plain text": (documents, list(map(blank, documents)), []),
        "plain text, a third learnt": (
            rest,
            list(map(blank, rest)),
            [trial.without_removed(d, True) for d in done],
        ),
        "names tagged": (documents, [trial.without_removed(d, False) for d in documents], []),
        "the others linked": (documents, [trial.without_removed(d, True) for d in documents], []),
    }
    figures = {}
    for setting, (gold, given, train) in settings.items():
        corpus, sightings, words, rows = trial.read(given, train)
        judged = map(missing.JudgedWord, words, *(model.predict(rows) for model in models))
        sightings = missing.with_untagged_names(sightings, judged)
        figures[setting] = trial.figures(gold, missing.list_names(sightings, corpus, trial.kb))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--data-dir", type=Path, default=Path(".cache/benchmarks"))
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        trials = {
            (name, turn): Trial(corpus, arguments.data_dir, Path(scratch, f"{name}-{turn}"), turn)
            for name in NAMES
            for corpus in [LinkingCorpus.read(arguments.corpora / name, metadata=True)]
            for turn in range(0, TURNS, 2)
        }
        examples = {key: trial.examples(trial.documents("dev")) for key, trial in trials.items()}
        if arguments.write:
            for model, path in zip(fit(list(examples.values())), missing.MODELS, strict=True):
                model.save_model(path)
        totals = Counter()
        for (name, _), trial in trials.items():
            models = fit([rows for (other, _), rows in examples.items() if other != name])
            for setting, counts in score(trial, models, arguments.split).items():
                totals[setting, name] += counts
                totals[setting, "all"] += counts
    rows = [
        [*key, people, found / people, early / people, names, right / first]
        for key, (people, found, early, names, first, right) in sorted(totals.items())
    ]
    header = ["texts", "corpus", "people", "found", "in the first 100", "names listed"]
    print(table([*header, "right of the first 50"], rows))


if __name__ == "__main__":
    main()
