"""Positioning from the received signal strength (RSS) of ceiling LEDs."""
