"""Passes RDF/XML through libxml2 before pyoxigraph reads it.

pyoxigraph expands entities without limit, takes a cut-off file for whole, and reads only UTF-8.
"""

from typing import IO

from lxml import etree

from kb.vocabulary import PREFIXES

_RDF_ROOT = f"{{{PREFIXES['rdf']}}}RDF"
_XML_PREFIX = {"xml": "http://www.w3.org/XML/1998/namespace"}
_OWL_XML_ROOT = f"{{{PREFIXES['owl']}}}Ontology"


def copy_checked(source: IO[bytes], target: IO[bytes]) -> None:
    """Write the document in UTF-8 with its entities expanded. Raises SyntaxError."""
    elements = etree.iterparse(source, events=("start", "end"), resolve_entities="internal")
    _, root = next(elements)
    if root.tag == _OWL_XML_ROOT:
        raise SyntaxError("it is OWL/XML; save it as RDF/XML or Turtle")
    with etree.xmlfile(target, encoding="utf-8") as output:
        if root.tag != _RDF_ROOT:
            for _ in elements:
                pass
            output.write(root)
            return
        with output.element(root.tag, root.attrib, nsmap=root.nsmap | _XML_PREFIX):
            for event, element in elements:
                if event == "end" and element.getparent() is root:
                    output.write(element, with_tail=False)
                    del root[: root.index(element)]
