"""Reads the rows of a SELECT query's reply, in JSON or XML."""

import msgspec
from lxml import etree

_XML = "{http://www.w3.org/2005/sparql-results#}"
_XML_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


class Term(msgspec.Struct, gc=False):
    type: str
    value: object
    """A string, except in a quoted triple."""
    language: str = msgspec.field(default="", name="xml:lang")

    def __str__(self) -> str:
        return str(self.value)


Row = dict[str, Term]


class _Results(msgspec.Struct):
    bindings: list[Row]


class _Reply(msgspec.Struct):
    results: _Results


def read_rows(body: bytes) -> list[Row]:
    """Raises ValueError if the reply is cut off or holds something else."""
    if not body.lstrip().startswith(b"<"):
        return msgspec.json.decode(body, type=_Reply).results.bindings
    try:
        root = etree.fromstring(body, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise ValueError(str(error)) from error
    if root.find(_XML + "results") is None:
        raise ValueError("there are no SPARQL results in it")
    return [
        {
            binding.get("name"): Term(
                term.tag.removeprefix(_XML), term.text or "", term.get(_XML_LANGUAGE, "")
            )
            for binding in result
            for term in binding.iterchildren(etree.Element)
        }
        for result in root.iter(_XML + "result")
    ]
