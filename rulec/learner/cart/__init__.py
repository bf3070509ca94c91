"""The losses, and the kernels that grow a tree."""
