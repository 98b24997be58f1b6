"""Fitting the detector and the ranker to annotations."""
