"""Invented letters, with enough mentions for the tagger and the trees to be fitted."""

import random

from kb.entity import Entity
from recommender.documents import Annotation, Document

_SYLLABLES = [onset + vowel for onset in "bdfgklmnprstv" for vowel in "aeiou"]


def _word(dice, syllables):
    return "".join(dice.choices(_SYLLABLES, k=syllables))


class Archive:
    """People go by their surname or a nickname, and places inflect. Some of both are namesakes."""

    def __init__(self, seed=0):
        self._dice = dice = random.Random(seed)
        self._filler = [_word(dice, dice.randint(1, 2)) for _ in range(300)]
        surnames = [_word(dice, 3).title() + "n" for _ in range(260)]
        self.people = [
            Entity(
                f"urn:person:{n}",
                (f"{_word(dice, 2).title()} {surnames[n % len(surnames)]}",),
                types=("http://schema.org/Person",),
            )
            for n in range(300)
        ]
        self.places = [
            Entity(f"urn:place:{n}", (_word(dice, 4).title(),), types=("http://schema.org/Place",))
            for n in range(300)
        ]
        self._nicknames = {person.iri: _word(dice, 3).title() + "s" for person in self.people[:10]}

    @property
    def entities(self):
        return self.people + self.places

    def letter(self):
        text, marks = "", []
        for _ in range(10):
            cue, written, entity = self._dice.choice([self._person, self._place])()
            text += f"{self._words().capitalize()} {cue} "
            marks.append(Annotation(len(text), len(text) + len(written), (entity.iri,)))
            text += f"{written} {self._words()}"
            # Ships bear the names of places, and are not annotated.
            if self._dice.random() < 0.2:
                text += f" navis {self._dice.choice(self.places).label}"
            text += ". "
        return Document(text, tuple(marks))

    def _words(self):
        return " ".join(self._dice.choices(self._filler, k=self._dice.randint(2, 5)))

    def _one_of(self, entities):
        return entities[int(len(entities) * self._dice.random() ** 3)]

    def _person(self):
        person = self._one_of(self.people)
        surname = person.label.split()[1]
        forms = [person.label, surname, self._nicknames.get(person.iri, surname)]
        return "dominus", self._dice.choice(forms), person

    def _place(self):
        place = self._one_of(self.places)
        return "apud", self._dice.choice([place.label, place.label[:-1] + "um"]), place
