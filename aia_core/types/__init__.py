"""The values that steps pass along (Mint, Track, Patch, Identity), and the protocols that engines follow."""
