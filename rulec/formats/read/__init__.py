"""What every reader uses to make a Spec."""
