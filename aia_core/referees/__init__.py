"""Referees: a score per frame, and which frames fail."""
