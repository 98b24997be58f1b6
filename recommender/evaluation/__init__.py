"""Metrics, simulations and plots."""
