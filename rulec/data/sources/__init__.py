"""Files and frames to cells."""
