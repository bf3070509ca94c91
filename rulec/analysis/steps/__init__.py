"""The same jobs for a spec with steps."""
