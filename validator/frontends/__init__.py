"""File formats, each read into the one IR."""
