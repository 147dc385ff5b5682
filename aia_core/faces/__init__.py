"""Finding, following and unwrapping faces."""
