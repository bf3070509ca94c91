"""What is to be learned: the options, the inputs and the target."""
