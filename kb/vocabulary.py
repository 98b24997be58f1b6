"""The properties and classes of the common vocabularies, by the part they play for us."""

import re
from enum import IntEnum, auto
from urllib.parse import quote_plus

PREFIXES = {
    "crm": "http://www.cidoc-crm.org/cidoc-crm/",
    "dbo": "http://dbpedia.org/ontology/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "gn": "http://www.geonames.org/ontology#",
    "gndo": "https://d-nb.info/standards/elementset/gnd#",
    "gndo-http": "http://d-nb.info/standards/elementset/gnd#",
    "gvp": "http://vocab.getty.edu/ontology#",
    "mads": "http://www.loc.gov/mads/rdf/v1#",
    "meshv": "http://id.nlm.nih.gov/mesh/vocab#",
    "obo": "http://purl.obolibrary.org/obo/",
    "oboInOwl": "http://www.geneontology.org/formats/oboInOwl#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "schema": "http://schema.org/",
    "schemas": "https://schema.org/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "skosxl": "http://www.w3.org/2008/05/skos-xl#",
    "vcard": "http://www.w3.org/2006/vcard/ns#",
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
    """schema.org and the GND are in use under both http and https."""
    spellings = (
        (name, name.replace("schema:", "schemas:").replace("gndo:", "gndo-http:"))
        for name in names.split()
    )
    return tuple(dict.fromkeys(expand(name) for pair in spellings for name in pair))


def _gnd(name: str) -> str:
    """The GND has one such property for each kind of entity."""
    kinds = (
        "Person Family PlaceOrGeographicName CorporateBody ConferenceOrEvent SubjectHeading Work"
    )
    return f" gndo:{name} " + " ".join(f"gndo:{name}ForThe{kind}" for kind in kinds.split())


class Role(IntEnum):
    """The first are numbered as `NameKind`, and the next stand in the order of `NamePart`."""

    LABEL = 0
    ALIAS = auto()
    BROAD_NAME = auto()
    NARROW_NAME = auto()
    RELATED_NAME = auto()
    FORMER_NAME = auto()
    GIVEN = auto()
    FAMILY = auto()
    PARTICLE = auto()
    TITLE = auto()
    DESCRIPTION = auto()
    NOTATION = auto()
    CROSS_REFERENCE = auto()
    FALLBACK_NAME = auto()
    """An unknown property called "name": the label of what has no other."""
    FALLBACK_TITLE = auto()
    """An unknown property called "title": a work's name, or a person's "Sir"."""
    START = auto()
    END = auto()
    DATE = auto()
    """A year or span of years, which may only be that of the record."""
    SIZE = auto()
    DEPRECATED = auto()
    ACTIVE = auto()
    REPLACED_BY = auto()
    REPLACES = auto()
    TYPE = auto()
    BROADER = auto()
    NARROWER = auto()
    PART_OF = auto()
    IN_SCHEME = auto()
    HAS_MEMBER = auto()
    TOP_OF = auto()
    HAS_TOP = auto()
    SAME = auto()
    SUBPROPERTY = auto()
    DISAMBIGUATES = auto()
    IMPORTS = auto()
    OTHER = auto()


NAMES = tuple(role for role in Role if role <= Role.FORMER_NAME)
PARTS = (Role.GIVEN, Role.FAMILY, Role.PARTICLE, Role.TITLE)
NAMING = (*NAMES, Role.GIVEN, Role.FAMILY, Role.FALLBACK_NAME, Role.FALLBACK_TITLE)
NAME_SOURCES = frozenset({*NAMING, *PARTS})
"""What has a text under one of these has a name."""
HELD = (*NAMES, Role.DESCRIPTION, Role.NOTATION, Role.CROSS_REFERENCE)
"""These may point to a holder of the text: a SKOS-XL label, a MeSH term, an OBO synonym."""

# Within a role, the earlier property is displayed first.
PROPERTIES = {
    Role.LABEL: _iris(
        "skos:prefLabel skosxl:prefLabel rdfs:label schema:name foaf:name gn:name"
        f" mads:authoritativeLabel {_gnd('preferredName')} gndo:preferredNameEntityForThePerson"
        " meshv:prefLabel vcard:fn vcard:hasName dcterms:title dc:title crm:P102_has_title"
    ),
    Role.ALIAS: _iris(
        "skos:altLabel skosxl:altLabel skos:hiddenLabel skosxl:hiddenLabel schema:alternateName"
        " schema:legalName foaf:nick oboInOwl:hasExactSynonym oboInOwl:hasSynonym obo:IAO_0000118"
        " gn:officialName gn:alternateName gn:shortName gn:colloquialName dcterms:alternative"
        f" {_gnd('variantName')} {_gnd('abbreviatedName')} gndo:temporaryName"
        " gndo:temporaryNameOfTheCorporateBody gndo:temporaryNameOfTheConferenceOrEvent"
        " gndo:temporaryNameOfThePlaceOrGeographicName gndo:fullerFormOfTheNameOfThePerson"
        " gndo:pseudonymNameOfThePerson gndo:realNameOfThePerson gndo:laterNameOfThePerson"
        " gndo:earlierNameOfThePerson gndo:variantNameEntityForThePerson"
        # The terms of a heading's other concepts are its entry terms too, and texts use them so.
        " meshv:preferredConcept meshv:preferredTerm meshv:concept meshv:term meshv:altLabel"
        " mads:hasVariant mads:variantLabel crm:P1_is_identified_by crm:P131_is_identified_by"
        " crm:P87_is_identified_by"
    ),
    Role.BROAD_NAME: _iris("oboInOwl:hasBroadSynonym"),
    Role.NARROW_NAME: _iris("oboInOwl:hasNarrowSynonym"),
    Role.RELATED_NAME: _iris("oboInOwl:hasRelatedSynonym"),
    Role.FORMER_NAME: _iris("gn:historicalName mads:hasEarlierEstablishedForm"),
    Role.GIVEN: _iris(
        "schema:givenName foaf:givenName foaf:firstName gndo:forename gndo:personalName"
        " vcard:given-name"
    ),
    Role.FAMILY: _iris(
        "schema:familyName foaf:familyName foaf:lastName foaf:surname gndo:surname"
        " vcard:family-name"
    ),
    Role.PARTICLE: _iris("gndo:prefix"),
    Role.TITLE: _iris(
        "schema:honorificPrefix foaf:title gndo:titleOfNobility gndo:academicDegree"
        " vcard:honorific-prefix"
    ),
    Role.DESCRIPTION: _iris(
        "schema:description skos:definition obo:IAO_0000115 oboInOwl:hasDefinition rdfs:comment"
        " dcterms:description dc:description schema:disambiguatingDescription skos:scopeNote"
        " crm:P3_has_note gndo:biographicalOrHistoricalInformation gndo:definition meshv:scopeNote"
    ),
    Role.NOTATION: _iris("skos:notation gndo:gndIdentifier meshv:identifier meshv:treeNumber"),
    Role.CROSS_REFERENCE: _iris("oboInOwl:hasDbXref"),
    Role.START: _iris(
        "schema:birthDate gndo:dateOfBirth wdt:P569 dbo:birthDate dbo:birthYear mads:birthDate"
        " schema:foundingDate gndo:dateOfEstablishment wdt:P571 schema:startDate wdt:P580"
        " gndo:dateOfProduction schema:datePublished gndo:dateOfPublication wdt:P577"
    ),
    Role.END: _iris(
        "schema:deathDate gndo:dateOfDeath wdt:P570 dbo:deathDate dbo:deathYear mads:deathDate"
        " schema:dissolutionDate gndo:dateOfTermination wdt:P576 schema:endDate wdt:P582"
    ),
    Role.DATE: _iris(
        "gndo:dateOfEstablishmentAndTermination gndo:dateOfConferenceOrEvent wdt:P585"
        " schema:dateCreated dcterms:issued dcterms:date dc:date"
    ),
    Role.SIZE: _iris("wikibase:sitelinks gn:population wdt:P1082 dbo:populationTotal"),
    Role.DEPRECATED: _iris("owl:deprecated"),
    Role.ACTIVE: _iris("meshv:active"),
    Role.REPLACED_BY: _iris(
        "obo:IAO_0100001 dcterms:isReplacedBy schema:supersededBy mads:useInstead"
    ),
    Role.REPLACES: _iris("dcterms:replaces oboInOwl:hasAlternativeId gndo:deprecatedUri"),
    Role.TYPE: _iris("rdf:type wdt:P31"),
    Role.BROADER: _iris(
        "rdfs:subClassOf skos:broader wdt:P279 wdt:P171 meshv:broaderDescriptor gvp:broader"
        " gndo:broaderTermGeneral gndo:broaderTermGeneric gndo:broaderTermInstantial"
        " mads:hasBroaderAuthority"
    ),
    Role.NARROWER: _iris("skos:narrower"),
    Role.PART_OF: _iris(
        "dcterms:isPartOf schema:isPartOf schema:containedInPlace schema:parentOrganization"
        " obo:BFO_0000050 obo:RO_0001025 gn:parentFeature gn:parentADM1 gn:parentADM2"
        " gn:parentCountry wdt:P131 wdt:P361 wdt:P17 dbo:isPartOf crm:P89_falls_within"
        " gndo:broaderTermPartitive"
    ),
    Role.IN_SCHEME: _iris("skos:inScheme"),
    Role.HAS_MEMBER: _iris("skos:member"),
    Role.TOP_OF: _iris("skos:topConceptOf"),
    Role.HAS_TOP: _iris("skos:hasTopConcept"),
    Role.SAME: _iris("owl:sameAs skos:exactMatch schema:sameAs owl:equivalentClass"),
    Role.SUBPROPERTY: _iris("rdfs:subPropertyOf"),
    Role.DISAMBIGUATES: _iris("dbo:wikiPageDisambiguates"),
    Role.IMPORTS: _iris("owl:imports"),
    # Their names suggest a role that they do not play.
    Role.OTHER: _iris("dcterms:created oboInOwl:date oboInOwl:hasDate skos:note"),
}
HELD_TEXT = frozenset(_iris("skosxl:literalForm rdf:value crm:P190_has_symbolic_content"))
"""A holder's text is under one of these, or under a naming property."""

# What has one of these types describes the data, and is no entity that a text would mention.
SCHEMA_TYPES = frozenset(
    _iris(
        "owl:AnnotationProperty owl:Ontology owl:Axiom rdfs:Datatype skos:ConceptScheme"
        " skos:Collection"
        " skos:OrderedCollection skosxl:Label wikibase:Property oboInOwl:Synonym oboInOwl:DbXref"
        " oboInOwl:Definition oboInOwl:Subset oboInOwl:SynonymType meshv:Concept meshv:Term"
        " meshv:TreeNumber meshv:AllowedDescriptorQualifierPair"
        " meshv:DisallowedDescriptorQualifierPair"
        # Wikimedia's disambiguation pages, of two kinds, and its categories, lists and templates.
        " wd:Q4167410 wd:Q22808320 wd:Q4167836 wd:Q13406463 wd:Q11266439"
    )
)
PROPERTY_TYPES = frozenset(
    _iris(
        "rdf:Property owl:ObjectProperty owl:DatatypeProperty owl:TransitiveProperty"
        " owl:SymmetricProperty owl:FunctionalProperty owl:InverseFunctionalProperty"
    )
)
CLASS_TYPES = frozenset(_iris("owl:Class rdfs:Class skos:Concept"))
# Servers ship these vocabularies, with labels, beside the user's data.
BUILT_IN = (
    *(PREFIXES[prefix] for prefix in ("rdf", "rdfs", "owl", "skos", "skosxl", "oboInOwl", "meshv")),
    "http://www.w3.org/2001/XMLSchema#",
    "http://www.w3.org/2002/07/owl",
    "http://www.w3.org/ns/ldp#",
    "http://www.w2.org/ns/ldp#",  # So misspelt in Virtuoso.
    "http://www.openlinksw.com/",
)
DEPRECATED_CLASSES = frozenset(
    _iris("owl:DeprecatedClass mads:DeprecatedAuthority oboInOwl:ObsoleteClass")
)
ARTICLE = expand("schema:Article")

LABEL = expand("rdfs:label")
ALIAS = expand("skos:altLabel")
DESCRIPTION = expand("rdfs:comment")
NOTATION = expand("skos:notation")
TYPE = expand("rdf:type")
BROADER = expand("skos:broader")
SUBCLASS = expand("rdfs:subClassOf")
SUBPROPERTY = expand("rdfs:subPropertyOf")
DEPRECATED = expand("owl:deprecated")
INVERSES = {
    Role.NARROWER: BROADER,
    Role.HAS_MEMBER: expand("skos:inScheme"),
    Role.HAS_TOP: expand("skos:topConceptOf"),
}
"""Statements in these roles are also read the other way round, with this property."""

# An OWL restriction such as "part of some X" is read as the statement "part of X".
ON_PROPERTY = expand("owl:onProperty")
SOME_VALUES = expand("owl:someValuesFrom")


def obo_iri(identifier: str, ontology: str = "TEMP") -> str:
    """The IRI that the OWL API, and so INCEpTION, gives to an OBO id."""
    if identifier.startswith(("http:", "https:", "ftp:", "urn:")):
        return identifier
    space, colon, local = identifier.partition(":")
    if not colon:
        return f"{PREFIXES['obo']}{ontology}#{identifier}"
    separator = "_#" if "_" in local else "_"
    return PREFIXES["obo"] + space + separator + quote_plus(local, safe="*")
