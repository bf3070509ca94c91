"""Specs as DMN."""
