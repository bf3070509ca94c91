"""PMML, read and written."""
