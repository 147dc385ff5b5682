"""The data factory: a manifest in, a data set of certified pairs out."""
