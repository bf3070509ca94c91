"""The rows that a picture shows."""
