"""Ways to settle a question. Each answers what it can, and leaves the rest to the next."""
