"""The default photo method: SIFT and learned features, voted on, verified and weighed together."""
