"""Annotated documents in files: reading them, and writing suggestions out."""
