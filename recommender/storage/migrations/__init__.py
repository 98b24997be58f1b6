"""Alembic's environment. Each change to the tables is a file in `versions`."""
