"""Finding mentions and ranking their candidates, on plain records."""
