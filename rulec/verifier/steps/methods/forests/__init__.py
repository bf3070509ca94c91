"""Questions about sums of trees that share inputs, such as a boosted model."""
