"""A small knowledge base that uses many vocabularies, and short ways to open one."""

from kb.catalog import Catalog
from kb.settings import KnowledgeBaseSettings

EX = "http://example.org/"
PREFIXES = """
@prefix : <http://example.org/> .
@prefix gn: <http://www.geonames.org/ontology#> .
@prefix gndo: <https://d-nb.info/standards/elementset/gnd#> .
@prefix meshv: <http://id.nlm.nih.gov/mesh/vocab#> .
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix oboInOwl: <http://www.geneontology.org/formats/oboInOwl#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix schema: <http://schema.org/> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix skosxl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix wikibase: <http://wikiba.se/ontology#> .
"""
CLASSES = """
:Person a rdfs:Class ; rdfs:label "person" .
:Scientist rdfs:subClassOf :Person .
:nickname a owl:DatatypeProperty ; rdfs:label "nickname" ; rdfs:subPropertyOf skos:altLabel .
"""
THINGS = r"""
:ada a :Scientist ; rdfs:label "Ada Lovelace"@en , "Ада Лавлейс"@ru ; :nickname "Enchantress" ;
    rdfs:comment "mathematician"@en , "Mathematikerin"@de ; :livedIn :london ; :code "AL-1" ;
    owl:sameAs <http://elsewhere.example/ada> .
:emile a :Person ; schema:name "Émile Zola" ; schema:description "novelist 😀" .
:phelim a :Person ; skos:prefLabel "Phelim O'Neill" ; skos:altLabel "Felim \"Rua\" O'Neill" .
:london rdfs:label "London"@en-GB , "Londres"@fr ; rdfs:comment "capital of England" ;
    gn:population 8900000 ; skos:broader :england .
:london-ontario rdfs:label "London" ; rdfs:comment "city in Canada" ; gn:population 420000 .
:england skos:prefLabel "England" ; skos:narrower :york .
:york skosxl:prefLabel [ skosxl:literalForm "York"@en ] .
<http://example.org/北京> rdfs:label "北京"@zh , "Peking"@de ; wdt:P31 :City ;
    wikibase:sitelinks 300 .
:heart a owl:Class ; rdfs:label "heart" ; oboInOwl:hasExactSynonym "cor" ;
    obo:IAO_0000115 "A hollow muscle." .
:valve a owl:Class ; rdfs:label "heart valve" ;
    rdfs:subClassOf [ a owl:Restriction ; owl:onProperty obo:BFO_0000050 ;
        owl:someValuesFrom :heart ] .
:londinium rdfs:label "Londinium" ; owl:deprecated true .
[] rdfs:label "nameless node" .
"""
SAMPLE = PREFIXES + CLASSES + THINGS
SAMPLE_ENTITIES = 12


def villages(count):
    return "".join(f':village{n} rdfs:label "Village {n}" .\n' for n in range(count))


def catalog_of(folder, source, **options):
    return Catalog({"kb": KnowledgeBaseSettings(source=str(source), **options)}, folder / "indexes")


def catch_up(catalog):
    for name in catalog.due():
        catalog.update(name)


def opened(folder, source, **options):
    catalog = catalog_of(folder, source, **options)
    catalog.build("kb")
    return catalog.open(["kb"])


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def short(matches):
    """The entities of the matches, once each and in order, without the namespace."""
    return list(dict.fromkeys(match.entity.iri.removeprefix(EX) for match in matches))


def named(kb, key):
    return short(kb.named([key])[0])


def entity(kb, name):
    return kb.entities([EX + name]).get(EX + name)
