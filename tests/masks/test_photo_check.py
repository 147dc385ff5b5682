import cv2
import numpy as np
import pytest
from footage import drawn_glasses

from aia_core import gate, pipeline, registry
from aia_core.errors import InputError
from aia_core.masks.photo_check import check_photos, remarks
from aia_core.media.writer import write_png


def with_glasses(rgb, mesh):
    return np.where(drawn_glasses(mesh, rgb.shape[:2])[..., None], np.uint8(50), rgb)


def with_a_card(rgb, mesh):
    return cv2.rectangle(rgb.copy(), *np.int32(mesh[[330, 400], :2]).tolist(), (40, 90, 200), 30)


def under_blinds(rgb, mesh):
    y, x = np.indices(rgb.shape[:2]) / np.ptp(mesh[:, 1])
    return np.uint8(rgb * np.clip(0.9 + np.sin(16 * (x + y)), 0.45, 1)[..., None])


def overexposed(rgb, mesh):
    return cv2.convertScaleAbs(rgb, alpha=2.5)


@pytest.fixture
def spoilt(tmp_path, identity, consent):
    def load(spoil):
        write_png(tmp_path / "photo.png", spoil(identity.portraits[0].photo.read(), identity.portraits[0].placed))
        return gate.load_identity([tmp_path / "photo.png"], consent)

    return load


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(with_glasses, "glasses"), (with_a_card, "covers"), (under_blinds, "shadow"), (overexposed, "highlights")],
)
def test_a_photo_that_would_spoil_the_face_is_refused_with_the_reason(spoilt, tracked, spoil, words):
    with pytest.raises(InputError, match=rf"photo\.png cannot be used.*{words}"):
        pipeline.make(tracked, spoilt(spoil))


def test_it_is_refused_before_the_clip_is_read(spoilt, tmp_path, consent):
    spoilt(with_glasses)
    with pytest.raises(InputError, match="glasses"):
        pipeline.mint(
            tmp_path / "none.mp4",
            [tmp_path / "photo.png"],
            tmp_path / "out",
            clip_consent=consent,
            face_consent=consent,
        )


def test_glasses_are_remarked_on_but_do_not_stop_a_head_swap(spoilt, identity):
    spectacled = spoilt(with_glasses)
    check_photos(spectacled, registry.swapper("head"))
    assert "Photo 1: the person wears glasses" in remarks(spectacled)[0] and "glasses" not in str(remarks(identity))
