"""A backbone that is quick to train on, and a run on noise. As a script, it is one process of such a run."""

import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from aia_core.provenance.consent import Consent, Statement
from aia_core.runtime.spill import Spilled
from aia_core.settings import Design, IvsSettings, Schedule
from aia_core.synthesizers.ivs.backbone import LINEAR
from aia_core.synthesizers.ivs.codec import LinearCodec
from aia_core.training.ivs import IvsRun
from aia_core.training.shots import Shot
from tests.synthesizers.wan import tiny


def noise(*shape, seed=0):
    return torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(seed))


def write_backbone(folder):
    from diffusers import WanTransformer3DModel

    with torch.random.fork_rng():
        torch.manual_seed(0)
        WanTransformer3DModel(**tiny.TRANSFORMER).save_pretrained(folder / "transformer")
    (folder / LINEAR).parent.mkdir()
    save_file(LinearCodec.fitted([noise(9, 3, 64, 64)], 16).state_dict(), folder / LINEAR)
    return folder


def shots(count):
    videos = (noise(13, 2, 3, 32, 32, seed=seed).numpy() for seed in range(count))
    return [Shot([Spilled(np.array(f)) for f in video], Consent(Statement("synthetic"), "0")) for video in videos]


def train_on_noise(backbone, folder, batch, epochs):
    schedule = Schedule(epochs=epochs, batch=batch, learning_rate=1e-2, device="cpu")
    return IvsRun(folder, Design(str(backbone), 32, 13, 2), IvsSettings(), schedule).on_shots(shots(4), shots(1))


if __name__ == "__main__":
    train_on_noise(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
