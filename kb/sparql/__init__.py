"""SPARQL endpoints: synced into the index, or searched live."""
