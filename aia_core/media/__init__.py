"""Video and pictures, in and out."""

PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".avif", ".heic", ".heif", ".tif", ".tiff", ".bmp")
FILM_SUFFIXES = (".exr", ".dpx")
CLIP_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mxf", ".dv"),
    *(".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".gif", ".webp"),
)

NOTICE = "AI-generated: synthetic media with a swapped face, made with AIA."
"""In every file that is written."""
