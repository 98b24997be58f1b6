"""Readers that turn each kind of source into statements."""
