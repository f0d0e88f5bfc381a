"""An interpreter of Triton's GPU IR that judges the validator's verdicts, and so imports none of it."""
