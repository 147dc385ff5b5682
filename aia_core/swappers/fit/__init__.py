"""The `fit` swapper: analysis by synthesis. B's shape and shading are adjusted until the rendered face is B."""
