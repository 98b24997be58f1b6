"""The background worker and its process."""
