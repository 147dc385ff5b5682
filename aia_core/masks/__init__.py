"""Find what covers a face, so that it keeps its real pixels."""
