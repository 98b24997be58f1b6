"""Text as the linker sees it: passages, words and offsets."""
