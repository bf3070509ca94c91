"""A spec as a Python module that needs only the standard library."""
