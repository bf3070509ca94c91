"""A whole spec as one graph of small terms, which every method of proof reads."""
