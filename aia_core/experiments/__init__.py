"""The paper's seven experiments (section 5), on any engine."""
