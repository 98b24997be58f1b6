"""What an unknown property or column means, where its name or its values make that plain."""

import re
from collections.abc import Mapping, Sequence
from statistics import median
from urllib.parse import unquote

from kb.names import fold
from kb.vocabulary import Role

# Folded, without spaces and without a leading "has". Within a role, the earlier name wins.
_NAMES = {
    Role.FALLBACK_NAME: "label preflabel preferredlabel preferredname preferredterm displayname"
    " fullname name term heading headword lemma persname placename orgname bezeichnung benennung"
    " ansetzung ansetzungsform begriff libelle nom nombre nome naam navn namn nazwa nazev",
    Role.FALLBACK_TITLE: "title titel titre titulo titolo",
    Role.ALIAS: "alias aliases altlabel altlabels alternativelabel alternativelabels synonym"
    " synonyms exactsynonym exactsynonyms alternatename alternatenames alternativename"
    " alternativenames altname altnames variant variants variantname variantnames namevariant"
    " namevariants othername othernames alsoknownas aka nickname pseudonym abbreviation acronym"
    " synonyme synonymes variante varianten variantes namensvariante namensvarianten sinonimos",
    Role.BROAD_NAME: "broadsynonym broadsynonyms",
    Role.NARROW_NAME: "narrowsynonym narrowsynonyms",
    Role.RELATED_NAME: "relatedsynonym relatedsynonyms",
    Role.FORMER_NAME: "formername formernames previousname previousnames historicalname oldname",
    Role.GIVEN: "givenname givennames firstname firstnames forename forenames christianname given"
    " fname vorname vornamen prenom prenoms voornaam voornamen fornavn fornamn imie jmeno",
    Role.FAMILY: "familyname lastname surname lname nachname familienname zuname"
    " nomdefamille apellido apellidos cognome sobrenome achternaam efternavn etternavn efternamn"
    " nazwisko prijmeni",
    Role.PARTICLE: "particle nameparticle namelink particule tussenvoegsel namenszusatz",
    Role.TITLE: "honorific honorificprefix salutation anrede adelstitel",
    Role.DESCRIPTION: "description descriptions definition definitions comment comments note notes"
    " beschreibung kommentar anmerkung bemerkung descripcion descrizione beschrijving",
    Role.NOTATION: "notation",
    Role.DATE: "lifedates lifespan dates years year date lebensdaten jahr datum annee ano anno"
    " jaar",
    Role.SIZE: "population einwohner",
    Role.DEPRECATED: "deprecated obsolete isobsolete",
    Role.REPLACED_BY: "replacedby isreplacedby supersededby",
    Role.PART_OF: "partof ispartof locatedin",
}
_ROLES = {
    name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
_WHEN = r"(?:dates?|years?|day|datum|jahr|tag|annee|fecha|ano|data|anno|jaar|of|de|di|on|in|at)*"
_EVENTS = {
    Role.START: "birth|born|dob|yob|geb|geburts?|geboren|naissance|nacimiento|nascita|geboorte"
    "|founded|founding|foundation|established|inception|grundungs?|gegrundet|(?:start|begin)(?=date|year)"
    "|published|publication|pub|erscheinungs|erschienen|release|released",
    Role.END: "death|died|dod|yod|gest|gestorben|sterbe|todes|tod|deces|mort|muerte|morte"
    "|overlijdens?|sterf|dissolved|dissolution|end(?=date|year)",
}
_DATED = {role: re.compile(f"{_WHEN}(?:{events}){_WHEN}") for role, events in _EVENTS.items()}
_SIGNS = {"*": Role.START, "†": Role.END}
_WORD_BORDER = re.compile(r"[_\s]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def local_name(iri: str) -> str:
    """The end of an IRI. Any other text is returned whole."""
    if "://" not in iri and not iri.startswith("urn:"):
        return iri
    return unquote(re.split("[/#:]", iri.rstrip("/#"))[-1])


def name_in_iri(iri: str) -> str:
    """Such as "Blue Cheese" for ".../BlueCheese". Empty for a code, such as ".../Q64"."""
    name = re.sub(r"^[A-Z]\d{1,3}_(?=[A-Za-z]{3})", "", local_name(iri))  # As in E21_Person.
    return "" if re.search(r"\d", name) else split_words(name)


def split_words(name: str) -> str:
    return _WORD_BORDER.sub(" ", name).strip()


def compact(name: str) -> str:
    """Its folded letters alone, so that "Birth date", "birthDate" and "BIRTH_DATE 2" are equal."""
    return re.sub(r"[\W\d_]", "", fold(name.replace("(s)", "")))


def guess_role(name: str) -> tuple[Role, int] | None:
    """The role of a column or property of this name, and its rank among that role's names."""
    if sign := _SIGNS.get(name.strip()):
        return sign, 0
    key = compact(name.removeprefix("UNDEFINED_")).removeprefix("has")
    dated = ((role, 0) for role, pattern in _DATED.items() if pattern.fullmatch(key))
    return _ROLES.get(key) or next(dated, None)


def is_called_a_name(name: str) -> bool:
    """As "restaurantName" is, which may as well be the name of something else."""
    key = compact(name)
    return key.endswith(("name", "label", "title")) and not key.endswith(("filename", "username"))


def likeliest_name(columns: Mapping[str, Sequence[str]]) -> str | None:
    """The column whose values look most like names: many distinct ones, short, made of words."""
    scores = {}
    for name, values in columns.items():
        texts = {text for text in values if _is_wordy(text)}
        if 2 * len(texts) > len(set(values)) and median(map(len, texts)) <= 150:
            scores[name] = len(texts) * (2 if is_called_a_name(name) else 1)
    return max(scores, key=scores.__getitem__, default=None)


def _is_wordy(text: str) -> bool:
    return 2 * sum(map(str.isalpha, text)) > len(text) and "://" not in text and "@" not in text
