"""Named vertices of MediaPipe's 468-point mesh. Left and right are as seen in the picture."""

COUNT = 468

# Each opening as its upper and its lower edge, both running from the same corner to the other.
LEFT_EYE = ((33, 246, 161, 160, 159, 158, 157, 173, 133), (33, 7, 163, 144, 145, 153, 154, 155, 133))
RIGHT_EYE = ((263, 466, 388, 387, 386, 385, 384, 398, 362), (263, 249, 390, 373, 374, 380, 381, 382, 362))
MOUTH = ((78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308), (78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308))
OPENINGS = (LEFT_EYE, RIGHT_EYE, MOUTH)

# Closed outlines.
LIPS = (61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146)
LEFT_BROW = (70, 63, 105, 66, 107, 55, 65, 52, 53, 46)
RIGHT_BROW = (300, 293, 334, 296, 336, 285, 295, 282, 283, 276)
LEFT_LIDS = (226, 113, 225, 224, 223, 222, 221, 189, 244, 233, 232, 231, 230, 229, 228, 31)
LEFT_UPPER_LID = (*LEFT_EYE[0], 190, 56, 28, 27, 29, 30, 247)
NOSTRILS = (64, 44, 274, 294, 327, 2, 98)
NOSE_WINGS = (48, 2, 278)
OVAL = (
    *(10, 338, 297, 332, 284, 251, 389, 356, 454, 323, 361, 288, 397, 365, 379, 378, 400, 377),
    *(152, 148, 176, 149, 150, 136, 172, 58, 132, 93, 234, 127, 162, 21, 54, 103, 67, 109),
)

FOREHEAD, BELOW_FOREHEAD, CHIN, NOSE_TIP, NOSE_BASE, UPPER_LIP = 10, 151, 152, 1, 2, 13
LEFT_EYE_OUTER, LEFT_EYE_INNER, RIGHT_EYE_INNER, RIGHT_EYE_OUTER = 33, 133, 362, 263

RIGID = (10, 151, 168, 6, 197, 195, 5, 4, 33, 133, 362, 263, 127, 356, 234, 454, 21, 251, 116, 345, 67, 297)
"""Vertices that expressions hardly move: they fix the head's pose."""
