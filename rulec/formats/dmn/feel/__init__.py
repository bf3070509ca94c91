"""FEEL, the expression language of DMN, worked out into steps."""
