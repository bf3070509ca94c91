"""A whole DMN model as a Policy."""
