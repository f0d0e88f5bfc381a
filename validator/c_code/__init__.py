"""Prints a proved program as C11 with OpenMP. This is trusted: nothing checks the C against the RTL."""

from validator.c_code.program import check_printable, print_c

__all__ = ["check_printable", "print_c"]
