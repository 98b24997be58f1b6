"""A small annotated correspondence on the entities of the `people_kb` fixture."""

from recommender.inception.xmi import find_schema, write_xmi
from tests.requests import marked

ADA, BABBAGE, SOMERVILLE = (f"http://example.org/{n}" for n in ("ada", "babbage", "somerville"))

SOURCES = [
    f"On day {day} [Ada Lovelace|{ADA}] wrote to [Charles Babbage|{BABBAGE}]."
    f" Then the [Enchantress|{ADA}] met [Mary Somerville|{SOMERVILLE}] for tea."
    for day in range(6)
]


def letters():
    return list(map(marked, SOURCES))


def write_letters(folder, sources=SOURCES):
    folder.mkdir(parents=True)
    for number, source in enumerate(sources):
        (folder / f"{number}.xmi").write_bytes(write_xmi(marked(source), find_schema([])))
    return folder
