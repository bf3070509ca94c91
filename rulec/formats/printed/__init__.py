"""Trees as other tools print them."""
