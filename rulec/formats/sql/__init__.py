"""SQL, read and written, and Spark."""
