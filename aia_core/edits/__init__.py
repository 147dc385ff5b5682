"""What an artist brings to a mint: frames on a wire, a choice of subject, a painted anchor, another tool's swap."""
