"""Matching nodes by their names, their other fields and their neighbours."""
