"""Draw a face onto a frame: UV textures, light, warping and compositing."""
