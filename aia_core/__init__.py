"""Adaptive Identity Anchoring: mint, restore and certify face-swapped video pairs."""

__version__ = "0.1.0"
