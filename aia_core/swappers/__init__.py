"""Swappers: one frame with B's face."""
