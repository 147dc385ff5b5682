"""Boxes, alignment, head pose and face shape, and the layout of the face mesh."""
