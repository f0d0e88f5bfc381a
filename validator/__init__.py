"""Proves a software-pipelined loop equal to its original, or shows the input on which it is not."""
