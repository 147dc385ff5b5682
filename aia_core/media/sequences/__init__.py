"""Numbered frames, one to a file."""
