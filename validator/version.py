"""The release, for the layers below the package's own `__version__`."""

RELEASE = "0.3.0"
