"""Swap the whole head: its geometry, a draft that needs no diffusion weights, and the AHS model."""
