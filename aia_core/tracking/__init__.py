"""Find faces, follow them through a clip, tell people apart, and cut the subject's plates."""
