"""Reads the local knowledge bases in an INCEpTION project export, by their own schema mapping."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
from pyoxigraph import RdfFormat

from kb.archives import open_zip
from kb.schema import Statement
from kb.sources.rdf import read_rdf
from kb.vocabulary import Role


class _Exported(msgspec.Struct):
    name: str
    type: str = "LOCAL"
    enabled: bool = True
    label_iri: str | None = None
    description_iri: str | None = None
    type_iri: str | None = None
    subclass_iri: str | None = None
    deprecation_property_iri: str | None = None
    additional_matching_properties: list[str] | None = None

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


class _Project(msgspec.Struct):
    knowledge_bases: list[_Exported] = []


@dataclass(frozen=True)
class ProjectExport:
    path: Path
    members: list[str]
    mapping: dict[str, Role]

    def statements(self) -> Iterator[Statement]:
        with open_zip(self.path) as archive:
            for member in self.members:
                with archive.open(member) as stream:
                    yield from read_rdf(stream, RdfFormat.TURTLE, None)


def open_project_export(path: Path, chosen: str | None) -> ProjectExport:
    """The enabled local knowledge bases, or the one named. Raises ValueError if there is none."""
    with open_zip(path) as archive:
        names = {name.lstrip("/"): name for name in archive.namelist()}
        described = [name for name in names if Path(name).match("exportedproject*.json")]
        if not described:
            raise ValueError("it is no INCEpTION project export; unpack any other archive first")
        description = min(described, key=len)
        project = msgspec.json.decode(archive.read(names[description]), type=_Project)
    local = [
        each
        for each in project.knowledge_bases
        if each.type == "LOCAL" and (each.name == chosen if chosen else each.enabled)
    ]
    if not local:
        found = ", ".join(f"{each.name} ({each.type.lower()})" for each in project.knowledge_bases)
        wanted = f"local knowledge base {chosen!r}" if chosen else "enabled local knowledge base"
        raise ValueError(f"the project has no {wanted}. It has: {found or 'none'}")
    # Unpacking and packing again puts everything in a folder.
    folder = description.removesuffix(Path(description).name)
    members = [f"{folder}kb/{each.name}.ttl" for each in local]
    if missing := [member for member in members if member not in names]:
        raise ValueError(f"{missing[0]} is missing from it")
    mapping = {iri: role for each in local for iri, role in each.mapping().items()}
    return ProjectExport(path, [names[member] for member in members], mapping)
