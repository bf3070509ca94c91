"""`check` of a spec with steps: the same walk, asking also whether inputs can get there."""
