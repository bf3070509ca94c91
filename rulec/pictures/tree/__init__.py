"""A spec as a tree diagram."""
