"""Finds the keys that share most character trigrams with a query, by tantivy's BM25."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import cast

import tantivy
from tantivy import Occur, Query

# A search costs as much as the postings it walks, and the common trigrams say least. Leaving out
# those past this budget keeps a search quick however many names there are.
POSTINGS_BUDGET = 30_000
FEWEST_TRIGRAMS = 6
BUDGET_IF_KNOWN = 6_000
FEWEST_IF_KNOWN = 2
MOST_TRIGRAMS = 12


def build_trigrams(keys: Iterable[tuple[str, int]], folder: Path) -> None:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("key", tokenizer_name="trigrams", index_option="freq")
    builder.add_integer_field("number", fast=True)
    folder.mkdir()
    index = tantivy.Index(builder.build(), str(folder))
    index.config_reader("manual")
    trigrams = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.ngram(3, 3)).build()
    index.register_tokenizer("trigrams", trigrams)
    writer = index.writer(heap_size=256_000_000, num_threads=1)
    for key, number in keys:
        document = tantivy.Document()
        document.add_text("key", f" {key} ")
        document.add_integer("number", number)
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


class Trigrams:
    def __init__(self, folder: Path) -> None:
        index = tantivy.Index.open(str(folder))
        index.config_reader("manual")
        self._searcher = searcher = index.searcher()
        schema = index.schema

        @lru_cache(maxsize=1 << 15)
        def clause(trigram: str) -> tuple[int, str, tuple[Occur, Query]]:
            query = Query.term_query(schema, "key", trigram, index_option="freq")
            return searcher.doc_freq("key", trigram), trigram, (Occur.Should, query)

        self._clause = clause

    def search(
        self, key: str, limit: int, unfinished: bool = False, known: bool = False
    ) -> list[int]:
        """The numbers of the nearest keys, best first.

        An unfinished key may end in mid-word. A known key is a name itself, so its rarest trigrams
        are no slips of the pen, and fewer of them will do.
        """
        budget = BUDGET_IF_KNOWN if known else POSTINGS_BUDGET
        fewest = FEWEST_IF_KNOWN if known else FEWEST_TRIGRAMS
        padded = f" {key}" if unfinished else f" {key} "
        trigrams = {padded[start : start + 3] for start in range(len(padded) - 2)}
        clauses: list[tuple[Occur, Query]] = []
        postings = 0
        for count, _, clause in sorted(map(self._clause, trigrams)):
            postings += count
            if len(clauses) >= (fewest if postings > budget else MOST_TRIGRAMS):
                break
            if count:
                clauses.append(clause)
        if not clauses or limit < 1:
            return []
        hits = self._searcher.search(Query.boolean_query(clauses), limit, count=False).hits
        numbers = self._searcher.fast_field_values("number", [address for _, address in hits])
        return cast(list[int], numbers)
