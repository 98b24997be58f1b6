"""A side's names and fields, folded for comparison."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from kb.names import name_key
from recommender.alignment.graphs import NAME, TYPE, Graph
from recommender.alignment.values import dates_in, without_dates

MOST_FIELDS = 40
_LONGEST_VALUE = 1000
_LIFE_DATES = re.compile(r"[(\[][^()\[\]]*\d{4}[^()\[\]]*[)\]]|,? \d{4} ?[-–] ?(?:\d{4})?$")
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_NUMBERED = re.compile(r"(?<=\b[a-z])(?=\d\d?\b)")
_BROKEN_CODE = re.compile(r"\b(?=[\w/.-]{0,20}\d)\w{1,20}(?:[-/.]\w{1,20})+")


class Texts:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        columns: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for node, record in enumerate(graph.records):
            for field, value in record.fields:
                column = columns[field]
                column[node] = f"{column[node]}; {value}" if node in column else value
                column[node] = column[node][:_LONGEST_VALUE]
            if record.types:
                columns[TYPE][node] = " ".join(sorted(record.types))
            if record.labels and (span := _LIFE_DATES.search(record.labels[0])):
                columns[NAME][node] = span[0]
        commonest = sorted(columns, key=lambda field: (-len(columns[field]), field))
        self.fields = {field: columns[field] for field in commonest[:MOST_FIELDS]}
        """For each field, the text of each node that has it."""
        self.keys = {field: _keys(column) for field, column in self.fields.items() if field != TYPE}
        self.names: list[list[str]] = []
        """For each node, its distinct folded names, the preferred first. Never empty."""
        self.label_counts = np.zeros(len(graph), np.int32)
        """How many are preferred. Whatever stands in for a label counts as one."""
        for node, record in enumerate(graph.records):
            labels = dict.fromkeys(filter(None, map(_name_key, record.labels)))
            aliases = dict.fromkeys(filter(None, map(_name_key, record.aliases)))
            self.names.append(list(labels | aliases))
            self.label_counts[node] = max(1, len(labels))
        self._name_the_nameless()

    def extend_names(self, field: str) -> None:
        """For a field that holds a part of what the other side has in its names."""
        for node, key in self.keys[field].items():
            names = self.names[node]
            if lacking := [word for word in key.split() if word not in names[0].split()]:
                names[0] = " ".join([*lacking, *names[0].split()])

    def terms(self) -> list[list[str]]:
        """Each node's words. Short values and dates are terms too, being rarer than their words."""
        terms = [
            [*" ".join(names).split(), " ".join(sorted(names[0].split()))] for names in self.names
        ]
        for field, keys in self.keys.items():
            for node, key in keys.items():
                words = key.split()
                dates = dates_in(self.fields[field][node])
                if any(date.day for date in dates):
                    words = name_key(without_dates(self.fields[field][node])).split()
                    words += [str(date.year) for date in dates if date.year]
                    words += [str(date) for date in dates if date.day]
                elif 1 < len(words) < 5:
                    words.append("".join(words))
                terms[node] += words
        return terms

    def contexts(self) -> Iterator[str]:
        """All the words of each node, and the names of the first few nodes that it points to."""
        heads, _, tails = self._graph.triples.T
        starts = np.searchsorted(heads, np.arange(len(self.names) + 1)).tolist()
        for node, names in enumerate(self.names):
            parts = names + [keys[node] for keys in self.keys.values() if node in keys]
            for column in self.fields.values():
                if len(text := column.get(node, "")) > 20:
                    parts += [
                        name_key(code).replace(" ", "") for code in _BROKEN_CODE.findall(text)
                    ]
            if starts[node] < starts[node + 1]:
                parts += [
                    self.names[tail][0] for tail in tails[starts[node] : starts[node + 1]][:5]
                ]
            yield " ".join(parts)

    def _name_the_nameless(self) -> None:
        """Each takes the text of the field that best tells such nodes apart."""
        nameless = [node for node, names in enumerate(self.names) if not names]
        variety = Counter(
            {
                field: len({keys[node] for node in nameless if _is_wordy(keys.get(node, ""))})
                for field, keys in self.keys.items()
            }
        )
        fields = [field for field, values in variety.most_common() if values]
        named_types = {
            self._graph.records[node].types for node, names in enumerate(self.names) if names
        }
        for node in nameless:
            # Among named nodes of its own type it merely lacks a name, and no field stands in.
            usable = () if self._graph.records[node].types in named_types else fields
            values = (self.keys[field][node] for field in usable if node in self.keys[field])
            self.names[node] = [next(values, "")[:200]]


def _keys(column: dict[int, str]) -> dict[int, str]:
    folded = {text: name_key(text) for text in set(column.values())}
    return {node: folded[text] for node, text in column.items()}


def _name_key(name: str) -> str:
    name = _LIFE_DATES.sub("", name) or name
    if " " not in name:
        name = _CAMEL_CASE.sub(" ", name)
    elif name.count(",") == 1 and name.partition(",")[0].count(" ") < 3:
        # The family name, or the noun of an inverted heading, goes last.
        name = " ".join(name.split(",")[::-1])
    return _NUMBERED.sub(" ", name_key(name))


def _is_wordy(key: str) -> bool:
    return 2 * sum(map(str.isalpha, key)) > len(key) and not key.startswith("http")
