"""Questions about what the inputs of a spec with steps can really produce."""
