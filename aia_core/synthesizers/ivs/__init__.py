"""Models that are trained here on a frozen Wan backbone: the paper's synthesizer (IVS), and the student."""
