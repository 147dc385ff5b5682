"""SaveMint's formats, layers and review, in the editor."""

import numpy as np
from footage import sample_frames, write_video


def test_layers_and_the_review_are_written_and_what_the_format_lost_is_shown(editor, host):
    write_video(host.base / "input" / "sound.mp4", sample_frames()[:2], sound=[("aac", np.zeros(6000))])
    editor.open("quick_draft", frames=2)
    editor.choose_file("LoadClip", "sound.mp4")
    for name, value in (("format", "png"), ("layers", True), ("review", True)):
        editor.set("SaveMint", name, value)
    folder = host.folder(editor.run())
    editor.shows("SaveMint", "png does not keep the sound")
    editor.shows("SaveMint", "review.mp4")
    assert len(list(folder.glob("layers/*/*.png"))) == 10
