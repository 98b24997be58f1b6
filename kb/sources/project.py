"""Reads the local knowledge bases in an INCEpTION project export, by their own schema mapping."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec
from pyoxigraph import RdfFormat

from kb.archives import open_zip
from kb.export_layout import export_files
from kb.schema import Schema, Statement
from kb.settings import KnowledgeBaseSettings
from kb.sources.rdf import read_rdf
from kb.vocabulary import Role


class _Exported(msgspec.Struct):
    name: str
    id: str | None = None
    type: str = "LOCAL"
    enabled: bool = True
    label_iri: str | None = None
    description_iri: str | None = None
    type_iri: str | None = None
    subclass_iri: str | None = None
    deprecation_property_iri: str | None = None
    additional_matching_properties: list[str] | None = None
    root_concepts: list[str] | None = None
    default_language: str | None = None
    additional_languages: list[str] | None = None

    def mapping(self) -> dict[str, Role]:
        aliases = dict.fromkeys(self.additional_matching_properties or (), Role.ALIAS)
        roles = {
            self.description_iri: Role.DESCRIPTION,
            self.type_iri: Role.TYPE,
            self.subclass_iri: Role.BROADER,
            self.deprecation_property_iri: Role.DEPRECATED,
            self.label_iri: Role.LABEL,
        }
        return aliases | {iri: role for iri, role in roles.items() if iri}


class _Traits(msgspec.Struct, rename="camel"):
    repository_id: str | None = None
    scope: str | None = None


class _Feature(msgspec.Struct):
    type: str = ""
    enabled: bool = True
    traits: str | None = None


class _Layer(msgspec.Struct):
    enabled: bool = True
    features: list[_Feature] = []


class _Project(msgspec.Struct):
    knowledge_bases: list[_Exported] = []
    layers: list[_Layer] = []

    def scope(self, kb: _Exported) -> list[str]:
        """What its concept features are limited to, or else its root concepts. Empty for all."""
        traits = [
            msgspec.json.decode(feature.traits or "{}", type=_Traits)
            for layer in self.layers
            for feature in layer.features
            if layer.enabled and feature.enabled and feature.type.startswith(("kb:", "kb-multi:"))
        ]
        scopes = [each.scope for each in traits if each.repository_id in (None, kb.id)]
        stated = [scope for scope in scopes if scope]
        if stated and len(stated) == len(scopes):
            return stated
        return stated + kb.root_concepts if kb.root_concepts else []


@dataclass(frozen=True)
class ProjectExport:
    path: Path
    members: list[str]
    mapping: dict[str, Role]
    scope: tuple[str, ...]
    languages: tuple[str, ...]

    def schema(self, settings: KnowledgeBaseSettings) -> Schema:
        """The user's own scope and languages take the place of the project's."""
        own = {"scope": settings.scope or self.scope}
        own["languages"] = settings.languages or self.languages
        return Schema(settings.model_copy(update=own), self.mapping)

    def statements(self) -> Iterator[Statement]:
        with open_zip(self.path) as archive:
            for member in self.members:
                with archive.open(member) as stream:
                    yield from read_rdf(stream, RdfFormat.TURTLE, None)


def open_project_export(path: Path, chosen: str | None) -> ProjectExport:
    """The enabled local knowledge bases, or the one named. Raises ValueError if there is none."""
    with open_zip(path) as archive:
        if (files := export_files(archive)) is None:
            raise ValueError("it is no INCEpTION project export; unpack any other archive first")
        project = msgspec.json.decode(archive.read(files.manifest), type=_Project)
    local = [
        each
        for each in project.knowledge_bases
        if each.type == "LOCAL" and (each.name == chosen if chosen else each.enabled)
    ]
    if not local:
        found = ", ".join(f"{each.name} ({each.type.lower()})" for each in project.knowledge_bases)
        wanted = f"local knowledge base {chosen!r}" if chosen else "enabled local knowledge base"
        raise ValueError(f"the project has no {wanted}. It has: {found or 'none'}")
    members = [f"kb/{each.name}.ttl" for each in local]
    if missing := [member for member in members if member not in files.members]:
        raise ValueError(f"{missing[0]} is missing from it")
    mapping = {iri: role for each in local for iri, role in each.mapping().items()}
    scopes = [project.scope(each) for each in local]
    languages = [[each.default_language, *(each.additional_languages or ())] for each in local]
    tags = (tag.lower() for listed in languages for tag in listed if tag)
    return ProjectExport(
        path,
        [files.members[member].filename for member in members],
        mapping,
        tuple(chain.from_iterable(scopes)) if all(scopes) else (),
        tuple(dict.fromkeys(tags)) if all(listed[0] for listed in languages) else (),
    )
