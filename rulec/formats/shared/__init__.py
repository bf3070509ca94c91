"""Notations that several formats share."""
