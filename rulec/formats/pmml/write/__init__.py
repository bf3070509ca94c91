"""Specs as PMML."""
