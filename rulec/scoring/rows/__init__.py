"""Rows as cells of the axes: what is wrong with one, and partial answers."""
