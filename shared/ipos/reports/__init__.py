"""Self-contained HTML pages for mappers: the map report, and the explanation of one answer."""
