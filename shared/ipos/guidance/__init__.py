"""Guidance along a route: from where a frame was taken to what the visitor hears, and when."""
