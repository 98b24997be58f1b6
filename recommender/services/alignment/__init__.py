"""Alignment tasks: their labels, their fits and the people who work on them."""
