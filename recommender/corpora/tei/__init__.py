"""TEI texts: reading them with their links, and writing new links into them."""
