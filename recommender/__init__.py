"""Linkwright: entity linking for INCEpTION, and knowledge-graph alignment."""
