"""Keeps each index in step with its source."""
