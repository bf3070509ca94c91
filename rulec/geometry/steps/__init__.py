"""A spec with steps, lowered once, and what it means for one row."""
