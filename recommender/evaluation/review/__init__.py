"""Reviews finished work: the links that may be wrong, and the names that a register lacks."""
