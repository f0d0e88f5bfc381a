"""Untrusted guessing: invariants for the core to check, and inputs for the interpreter to run."""
