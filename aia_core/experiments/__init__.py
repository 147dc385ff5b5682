"""The paper's experiments E1, E2, E5 and E6 (section 5), on any engine."""
