"""The embedding model, and the vectors of names."""

from recommender.linking.embeddings.manager import Embeddings

__all__ = ["Embeddings"]
