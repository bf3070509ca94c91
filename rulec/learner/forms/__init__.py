"""Models that add up small trees: sums, tariffs and scorecards."""
