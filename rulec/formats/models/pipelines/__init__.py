"""Splits on the columns that a scikit-learn pipeline makes, as tests on the original ones."""
