"""Aligning two knowledge graphs: aligners, and strategies that choose what to label next."""
