"""Place recognition from photos. Arrays and dataclasses in and out."""
