"""The HTTP API: routes on Powertools, and the handlers of the query and VLC functions."""
