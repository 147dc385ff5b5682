"""The `wan` synthesizer: Wan VACE fills a box around the face, given the anchors, the pose and B's photo."""
