"""`rulec diff`: where two specs disagree."""
