"""The rule for a loop that is cut into stages, which threads run at the same time."""
