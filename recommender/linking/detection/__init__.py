"""Which spans are mentions."""
