"""Plain words for text that does not parse."""
