"""Batched pixel operations. Each runs on the device of its arguments."""
