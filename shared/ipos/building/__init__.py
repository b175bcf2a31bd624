"""What a building's folder says: its files, settings, routes and spoken sentences."""
