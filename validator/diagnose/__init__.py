"""Explains a verdict that is already settled. Nothing here can change one."""
