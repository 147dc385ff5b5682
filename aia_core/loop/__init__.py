"""Algorithm 1: where anchors go, and how the recipe is replayed around them."""
