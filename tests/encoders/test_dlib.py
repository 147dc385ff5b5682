from dataclasses import replace

import dlib
import numpy as np
import pytest
from footage import sample_frames, sample_portrait, scaled

from aia_core.encoders.dlib_resnet import DlibEncoder
from aia_core.errors import InputError
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch


def test_the_encoder_equals_dlib():
    chips = [scaled(rgb, 150) for rgb in (sample_portrait(), *sample_frames()[:2])]
    oracle = dlib.face_recognition_model_v1(str(fetch(assets.DLIB_RESNET)))
    assert np.abs(DlibEncoder().describe(chips) - [oracle.compute_face_descriptor(chip) for chip in chips]).max() < 1e-4


def test_photos_of_two_people_are_not_averaged_into_a_third(identity):
    class Strangers(DlibEncoder):
        def embed(self, chips):
            return np.array([(1, 0), (0.95, 0.312), (0.8, 0.6)])[: len(chips)]

    assert replace(identity, portraits=identity.portraits * 2).embedding(Strangers())[0] > 0.95
    with pytest.raises(InputError, match="photos 1 and 3"):
        replace(identity, portraits=identity.portraits * 3).embedding(Strangers())
