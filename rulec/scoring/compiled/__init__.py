"""The compiled walk down a tree."""
