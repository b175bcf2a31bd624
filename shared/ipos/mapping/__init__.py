"""From a mapper's files to an index, the same on a laptop and in the index function."""
