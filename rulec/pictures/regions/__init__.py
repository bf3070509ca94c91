"""A spec as regions of one or two inputs."""
