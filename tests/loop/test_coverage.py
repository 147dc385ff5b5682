from footage import sample_frames, scaled, tracked_frames

from aia_core import pipeline
from aia_core.settings import Settings


def test_coverage_anchors_the_one_frame_that_is_unlike_the_rest(tmp_path, identity):
    frames = [scaled(sample_frames()[index], 192) for index in (0, 0, 8, 0, 0, 0, 0, 0)]
    tracked = tracked_frames(tmp_path, frames)

    def anchors(**settings):
        return sorted(
            pipeline.make(
                tracked, identity, Settings(swapper="mesh", placement="coverage", texture=False, guard=0, **settings)
            ).anchors
        )

    assert 2 in anchors(budget=5)
    chosen = anchors(budget=4, vetoes=(2,), pins=(5,))
    assert len(chosen) <= 4 and 5 in chosen and 2 not in chosen
