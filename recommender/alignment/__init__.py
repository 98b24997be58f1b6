"""Aligning two graphs, and choosing the nodes to label next."""
