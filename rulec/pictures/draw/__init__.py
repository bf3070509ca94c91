"""Figures, lettering, colours and rulers."""
