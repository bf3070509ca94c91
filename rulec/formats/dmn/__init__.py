"""DMN, read and written."""
