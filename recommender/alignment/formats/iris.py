"""The IRIs under which nodes and verdicts are exchanged."""

from urllib.parse import quote, unquote

from pyoxigraph import NamedNode

SSSOM = "https://w3id.org/sssom/"
SEMAPV = "https://w3id.org/semapv/vocab/"
OWL = "http://www.w3.org/2002/07/owl#"
ALIGN = "http://knowledgeweb.semanticweb.org/heterogeneity/alignment#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
PREFIXES = {"skos": SKOS, "sssom": SSSOM, "semapv": SEMAPV}

NO_PARTNER = f"{SSSOM}NoTermFound"
CONFIRMED = f"{SEMAPV}ManualMappingCuration"
STATED = f"{SEMAPV}UnspecifiedMatching"
INFERRED = f"{SEMAPV}CompositeMatching"


def graph_iri(side: str) -> str:
    return f"urn:linkwright:{side}"


def to_iri(node: str, side: str) -> str:
    """A node that is no IRI gets one, which `from_iri` turns back."""
    try:
        return NamedNode(node).value
    except ValueError:
        return f"{graph_iri(side)}:{quote(node, safe='')}"


def from_iri(iri: str, side: str) -> str:
    prefix = f"{graph_iri(side)}:"
    return unquote(iri.removeprefix(prefix)) if iri.startswith(prefix) else iri
