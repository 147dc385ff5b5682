"""Synthesizers: the frames between anchors."""
