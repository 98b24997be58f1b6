"""Training, predicting and searching for the configured recommenders."""
