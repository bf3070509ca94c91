"""A spec with steps as one query, in exact arithmetic."""
