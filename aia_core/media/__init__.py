"""Video and pictures, in and out."""
