"""Moved to validator.frontends.bits."""

from validator.frontends.bits import Bits, join

__all__ = ["Bits", "join"]
