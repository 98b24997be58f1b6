"""Turns statements, in any order and from any source, into entities."""

from kb.builder.entities import EntityBuilder
from kb.builder.statements import Statements

__all__ = ["EntityBuilder", "Statements"]
