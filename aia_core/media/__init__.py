"""Video and pictures, in and out."""

PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".avif", ".tif", ".tiff", ".bmp")
CLIP_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mxf", ".dv"),
    *(".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".gif", ".webp"),
)
