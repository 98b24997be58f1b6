"""Joins storage to the models, for the web and the command line."""
