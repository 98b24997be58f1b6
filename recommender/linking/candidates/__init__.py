"""The entities that a mention may mean."""
