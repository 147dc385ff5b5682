"""Texture restoration from the real footage."""
