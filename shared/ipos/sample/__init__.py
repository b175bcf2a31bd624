"""A small synthetic building, rendered from a seed, for the demo and the tests."""
