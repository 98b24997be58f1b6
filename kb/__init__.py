"""Knowledge bases: their sources, schema mappings and search index."""
