"""`rulec check`: dead branches, gaps, overlaps and claims."""
