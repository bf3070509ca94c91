"""The pruning path, cross-validation, and pruning a saved tree."""
