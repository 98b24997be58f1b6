"""The search index of one knowledge base, and the union of several."""
