"""What may be asked of an alignment task."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from recommender.alignment.formats import FormatName
from recommender.alignment.graphs import SIDES
from recommender.alignment.labels import Label
from recommender.alignment.strategies import StrategyName
from recommender.alignment.task import AlignerName

Side = Literal["left", "right"]
Annotator = Annotated[str, Meta(max_length=100)]
Count = Annotated[int, Meta(ge=1, le=10_000_000)]
Number = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]
Confidence = Annotated[float, Meta(ge=0, le=1)]
INFERRED_FROM = 0.5
"""The confidence from which a pair counts as an inferred link."""


class Strict(Struct, forbid_unknown_fields=True, kw_only=True):
    """A misspelt field is refused, not ignored."""


class Upload(Strict):
    name: str
    content: bytes


class GraphSource(Strict):
    kb: str | None = None
    triples: list[tuple[str, str, str]] | None = None
    names: dict[str, str] = {}


class Create(Strict):
    """The graphs stay unparsed until the worker has them."""

    left: Raw = Raw()
    right: Raw = Raw()
    aligner: AlignerName = "auto"
    remove_exclusives: bool = False
    seed_labels: bool = True
    drop_stale_labels: bool = False


class CreateWithFiles(Strict):
    json: bytes
    """A `Create`."""
    files: dict[str, Upload]


class LabelSet(Strict):
    matches: list[tuple[str, str]] = []
    exclusive: dict[Side, list[str]] = {}
    annotator: Annotator = ""

    def labels(self) -> list[Label]:
        alone = [(side, node) for side, nodes in self.exclusive.items() for node in nodes]
        exclusive = [Label.exclusive(SIDES.index(side), node) for side, node in alone]
        return [Label(*pair) for pair in self.matches] + exclusive


class Import(Strict):
    file: Upload
    accept_inferred: bool = False
    annotator: Annotator = ""


class Undo(Strict):
    annotator: Annotator = ""
    batch: Number | None = None


class Rank(Strict):
    strategy: StrategyName = "auto"
    limit: Count = 50
    seed: Number = 0
    pool: dict[Side, list[str]] | None = None


class Candidates(Strict):
    side: Side = "left"
    limit: Count = 30
    nodes: list[str] | None = None


class Export(Strict):
    format: FormatName = "csv"
    inferred: bool = True
    threshold: Confidence = INFERRED_FROM


class Next(Strict):
    annotator: Annotator = ""
    side: Side = "left"
    node: str | None = None
    """To go back to a node, in place of taking the next."""
    reset_skips: bool = False


class Skip(Strict):
    side: Side
    node: str
    annotator: Annotator = ""


class Inspect(Strict):
    side: Side
    node: str
    partner: str | None = None
    limit: Annotated[int, Meta(ge=1, le=30)] = 5


class Search(Strict):
    side: Side
    q: Annotated[str, Meta(max_length=500)]
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
