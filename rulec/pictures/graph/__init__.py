"""The steps of a spec as a graph."""
