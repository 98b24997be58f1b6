"""The properties and classes of the common vocabularies, by the part they play for us."""

import re
from enum import IntEnum

PREFIXES = {
    "crm": "http://www.cidoc-crm.org/cidoc-crm/",
    "dbo": "http://dbpedia.org/ontology/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "gn": "http://www.geonames.org/ontology#",
    "gndo": "https://d-nb.info/standards/elementset/gnd#",
    "mads": "http://www.loc.gov/mads/rdf/v1#",
    "obo": "http://purl.obolibrary.org/obo/",
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "schema": "http://schema.org/",
    "schemas": "https://schema.org/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "skosxl": "http://www.w3.org/2008/05/skos-xl#",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
    "wikibase": "http://wikiba.se/ontology#",
}
_IRI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"{}|^`\\\ud800-\udfff]*')


def is_iri(text: str) -> bool:
    """Whether the text is absolute and can stand between angle brackets in a query."""
    return _IRI.fullmatch(text) is not None


def expand(name: str) -> str:
    prefix, colon, local = name.partition(":")
    return PREFIXES[prefix] + local if colon and prefix in PREFIXES else name


def _iris(names: str) -> tuple[str, ...]:
    """schema.org is in use under both schemes."""
    spellings = ((name, name.replace("schema:", "schemas:")) for name in names.split())
    return tuple(dict.fromkeys(expand(name) for pair in spellings for name in pair))


class Role(IntEnum):
    LABEL = 0
    ALIAS = 1
    DESCRIPTION = 2
    SIZE = 3
    DEPRECATED = 4
    TYPE = 5
    BROADER = 6
    NARROWER = 7
    PART_OF = 8
    SAME = 9
    RELATED = 10


# Within a role, the earlier property is displayed first.
PROPERTIES = {
    Role.LABEL: _iris(
        "skos:prefLabel rdfs:label schema:name foaf:name gn:name mads:authoritativeLabel"
        " gndo:preferredName gndo:preferredNameForThePerson gndo:preferredNameForTheFamily"
        " gndo:preferredNameForThePlaceOrGeographicName gndo:preferredNameForTheCorporateBody"
        " gndo:preferredNameForTheSubjectHeading gndo:preferredNameForTheWork"
        " dcterms:title dc:title"
    ),
    Role.ALIAS: _iris(
        "skos:altLabel skos:hiddenLabel schema:alternateName schema:legalName foaf:nick"
        " oboInOwl:hasExactSynonym oboInOwl:hasSynonym oboInOwl:hasRelatedSynonym"
        " oboInOwl:hasNarrowSynonym oboInOwl:hasBroadSynonym obo:IAO_0000118"
        " gn:officialName gn:alternateName gn:shortName gn:historicalName dcterms:alternative"
        " gndo:variantName gndo:variantNameForThePerson gndo:variantNameForTheFamily"
        " gndo:variantNameForThePlaceOrGeographicName gndo:variantNameForTheCorporateBody"
        " gndo:variantNameForTheSubjectHeading gndo:variantNameForTheWork"
    ),
    Role.DESCRIPTION: _iris(
        "schema:description skos:definition obo:IAO_0000115 rdfs:comment dcterms:description"
        " dc:description schema:disambiguatingDescription skos:scopeNote crm:P3_has_note"
        " gndo:biographicalOrHistoricalInformation gndo:definition"
    ),
    Role.SIZE: _iris("wikibase:sitelinks gn:population wdt:P1082 dbo:populationTotal"),
    Role.DEPRECATED: _iris("owl:deprecated"),
    Role.TYPE: _iris("rdf:type wdt:P31"),
    Role.BROADER: _iris("rdfs:subClassOf skos:broader wdt:P279 wdt:P171"),
    Role.NARROWER: _iris("skos:narrower"),
    Role.PART_OF: _iris(
        "dcterms:isPartOf schema:isPartOf schema:containedInPlace schema:parentOrganization"
        " obo:BFO_0000050 obo:RO_0001025 gn:parentFeature gn:parentADM1 gn:parentADM2"
        " gn:parentCountry wdt:P131 wdt:P361 wdt:P17 dbo:isPartOf crm:P89_falls_within"
    ),
    Role.SAME: _iris("owl:sameAs skos:exactMatch schema:sameAs owl:equivalentClass"),
}

# What has one of these types describes the data, and is no entity that a text would mention.
SCHEMA_TYPES = frozenset(
    _iris(
        "rdf:Property owl:ObjectProperty owl:DatatypeProperty owl:AnnotationProperty owl:Ontology"
        " owl:Axiom rdfs:Datatype skos:ConceptScheme skosxl:Label wikibase:Property"
    )
)
# Servers ship these vocabularies, with labels, beside the user's data.
BUILT_IN = (
    *(PREFIXES[prefix] for prefix in ("rdf", "rdfs", "owl", "skos", "oboInOwl")),
    "http://www.w3.org/2002/07/owl",
    "http://www.w3.org/ns/ldp#",
    "http://www.openlinksw.com/",
)
DEPRECATED_CLASSES = frozenset(
    _iris("owl:DeprecatedClass mads:DeprecatedAuthority oboInOwl:ObsoleteClass")
)
ARTICLE = expand("schema:Article")

LABEL = expand("rdfs:label")
ALIAS = expand("skos:altLabel")
DESCRIPTION = expand("rdfs:comment")
TYPE = expand("rdf:type")
BROADER = expand("skos:broader")
SUBCLASS = expand("rdfs:subClassOf")
SUBPROPERTY = expand("rdfs:subPropertyOf")
DEPRECATED = expand("owl:deprecated")

# Two statements that say one thing: a SKOS-XL label, and an OWL restriction such as "part of X".
LITERAL_FORM = expand("skosxl:literalForm")
PLAIN_LABELS = {
    expand(f"skosxl:{name}"): expand(f"skos:{name}")
    for name in ("prefLabel", "altLabel", "hiddenLabel")
}
ON_PROPERTY = expand("owl:onProperty")
SOME_VALUES = expand("owl:someValuesFrom")
