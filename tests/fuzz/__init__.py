"""Fuzzers, which are run by hand."""
