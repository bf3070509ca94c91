"""What every writer uses, and the formats that are only written."""
