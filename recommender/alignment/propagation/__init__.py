"""The default aligner: spread matches along edges whose relations agree, and self-train."""
