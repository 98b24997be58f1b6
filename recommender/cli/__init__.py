"""The linkwright command."""
