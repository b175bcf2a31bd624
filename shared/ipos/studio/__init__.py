"""`ipos studio`: pages on the mapper's machine that edit a building's folder."""
