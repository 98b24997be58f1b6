"""How each kind of server is asked for the entities whose names are like a text.

A text only ever enters a query as its words, in quotes, so it cannot be read as syntax.
"""

import json
import unicodedata
from collections.abc import Callable, Sequence

import regex

from kb.names import fold
from kb.sparql.dataset import Dataset
from kb.vocabulary import NAMES, is_iri

HITS = 50
MOST_WORDS = 12
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]{0,60}")

Dialect = Callable[[Dataset, str, int, bool], list[str]]
"""From the text, a limit and whether the text is still being typed, to patterns that bind ?s."""


def _words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())[:MOST_WORDS]


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _lucene_clause(word: str, unfinished: bool) -> str:
    """The index may or may not fold accents, and Lucene does not analyse a fuzzy term."""
    spellings = list(dict.fromkeys([word, fold(word) or word]))
    terms = [f'"{spelling}"' for spelling in spellings]
    if len(word) > 2 and not word.isdigit():
        terms.append(f"{spellings[-1]}~{1 if len(word) < 5 else 2}")
    if unfinished:
        terms.append(f"{spellings[-1]}*")
    return f"({' '.join(terms)})"


def _fuseki(dataset: Dataset, text: str, limit: int, unfinished: bool) -> list[str]:
    words = _words(text)
    clauses = [_lucene_clause(word, unfinished and word is words[-1]) for word in words]
    query = _literal(" ".join(clauses))
    pattern = f"?s <http://jena.apache.org/text#query> ({query} {limit})"
    return [dataset.anywhere(pattern)] if words else []


def _virtuoso(dataset: Dataset, text: str, limit: int, unfinished: bool) -> list[str]:
    """It knows no fuzzy terms, only wildcards after four letters, and does not fold accents."""
    words = _words(text)
    exact = [f'("{word}" OR "{fold(word) or word}")' for word in words]
    stems = [f'"{word[: max(4, len(word) // 2 + 1)]}*"' for word in words if len(word) >= 4]
    searches = [" AND ".join(exact), " AND ".join(stems), " OR ".join(stems)]
    names = dataset.schema.properties(*NAMES)
    among = ", ".join(f"<{iri}>" for iri in names if is_iri(iri))
    patterns = (
        dataset.anywhere(f"?s ?p ?o . ?o <bif:contains> '{search}' FILTER(?p IN ({among}))")
        for search in dict.fromkeys(searches)
        if search
    )
    return [
        f"{{ SELECT ?s WHERE {{ {pattern} }} ORDER BY STRLEN(STR(?o)) LIMIT {limit} }}"
        for pattern in patterns
    ]


_DIALECTS: dict[str | None, Dialect] = {"fuseki": _fuseki, "virtuoso": _virtuoso}


def text_search(
    dataset: Dataset, texts: Sequence[str], unfinished: bool, deadline: float | None
) -> list[list[str]]:
    """The IRIs that the endpoint's text index gives for each text."""
    dialect = _DIALECTS[dataset.settings.live]
    branches = [
        f"{{ {pattern} BIND({number} AS ?n) }}"
        for number, text in enumerate(texts)
        for pattern in dialect(dataset, text, HITS, unfinished)
    ]
    found: list[list[str]] = [[] for _ in texts]
    if not branches:
        return found
    # A last row of our own shows whether the server's row cap has cut the reply.
    pattern = " UNION ".join([*branches, f"{{ SELECT ({len(texts)} AS ?n) WHERE {{}} }}"])
    query = f"SELECT DISTINCT ?n ?s WHERE {{ {pattern} }} ORDER BY ?n"
    last = 0
    for row in dataset.endpoint.select(query, deadline):
        if (last := int(str(row["n"]))) < len(texts) and "s" in row and row["s"].type == "uri":
            found[last].append(str(row["s"]))
    whole = max(last, 1)
    return found[:whole] + text_search(dataset, texts[whole:], unfinished, deadline)
