"""The batched pixel core. Every function runs on the device of its arguments."""
