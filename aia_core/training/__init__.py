"""Train the IVS, the student and the AHS model, and measure head swaps."""
