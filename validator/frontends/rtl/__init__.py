"""The RTL language: text to IR and back."""

from validator.frontends.rtl.parser import parse, parse_declarations
from validator.frontends.rtl.printer import show

__all__ = ["parse", "parse_declarations", "show"]
