"""The losses: one file for each, with its kernels and its record, and a table of them all."""
