"""Limits on input, set above real use. Past one, rulec refuses at once."""

MAX_TEXT_BYTES = 256 * 2**20
MAX_BRANCHES = 4_000_000
MAX_DEPTH = 2_000
MAX_INPUTS = 100_000
# Conditions are nested objects, so code may recurse over them (but never over blocks).
MAX_CONDITION_NESTING = 100
# Digits in a number, and the size of its exponent.
MAX_DIGITS = 400
MAX_DECIMAL_PLACES = 18
MAX_STEPS = 100_000
MAX_TERMS = 100_000  # of one step
MAX_FORMULA_NESTING = 100
# In the exact value of a formula, through all the steps that it uses.
MAX_FORMULA_DIGITS = 100_000
# Calls of functions and turns of loops that are written out for one DMN model.
MAX_INLINED = 10_000
