"""`rulec simplify`: the same outcomes in fewer words."""
