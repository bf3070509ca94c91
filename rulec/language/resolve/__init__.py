"""A syntax tree to a Spec: names, types and values."""
