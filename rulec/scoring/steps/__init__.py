"""Scoring a spec with steps: floats where they surely give the exact answer, else Fractions."""
