"""The version of Alchemy."""

__version__ = "0.2.0"
