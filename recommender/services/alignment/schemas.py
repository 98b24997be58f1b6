"""What may be asked of an alignment task."""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from recommender.alignment.decisions import Relation
from recommender.alignment.formats import FormatName
from recommender.alignment.strategies import StrategyName
from recommender.alignment.task import AlignerName

Side = Literal["left", "right"]
Annotator = Annotated[str, Meta(max_length=100)]
Count = Annotated[int, Meta(ge=1, le=10_000_000)]
Offset = Annotated[int, Meta(ge=0, le=100_000_000)]
Number = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]
Confidence = Annotated[float, Meta(ge=0, le=1)]
Query = Annotated[str, Meta(max_length=500)]
Pairs = list[tuple[str, str]]


class Strict(Struct, forbid_unknown_fields=True, kw_only=True):
    """A misspelt field is refused, not ignored."""


class Upload(Strict):
    name: str
    content: bytes


class GraphSource(Strict):
    kb: str | None = None
    triples: list[tuple[str, str, str]] | None = None
    stored: bool = False
    """What the task has read for this side before."""
    names: dict[str, str] = {}
    scope: list[str] = []
    name_fields: list[str] = []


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
    matches: Pairs = []
    exclusive: dict[Side, list[str]] = {}
    different: Pairs = []
    broader: Pairs = []
    narrower: Pairs = []
    annotator: Annotator = ""


class Decision(Strict):
    relation: Relation
    left: str | None = None
    right: str | None = None


class Decide(Strict):
    decisions: list[Decision]
    seen: Number
    """The task's generation in the view that they were made on."""
    annotator: Annotator = ""
    rivals: Literal["ask", "replace", "keep"] = "ask"
    """Anything but "ask" also replaces the labels that were seen and are contradicted."""


class Review(Strict):
    status: Literal["labelled", "confirmed", "stated", "inferred"] = "labelled"
    relation: Relation | None = None
    annotator: Annotator | None = None
    q: Query = ""
    order: Literal["descending", "ascending"] = "descending"
    """Labels by time, inferred links by confidence."""
    offset: Offset = 0
    limit: Annotated[int, Meta(ge=1, le=500)] = 25


class History(Strict):
    annotator: Annotator | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 10


class Import(Strict):
    file: Upload
    metadata: Upload | None = None
    """The YAML file of an SSSOM table that has no header of its own."""
    accept_inferred: bool = False
    annotator: Annotator = ""


class Undo(Strict):
    annotator: Annotator = ""
    batch: Number | None = None
    seen: Number | None = None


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
    threshold: Confidence | None = None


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
    q: Query
    offset: Offset = 0
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
