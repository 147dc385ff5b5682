"""What training the IVS and training a student share: a flow-matching loss over a frozen backbone."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from aia_core.settings import Design
from aia_core.synthesizers.ivs import checkpoint, flow
from aia_core.synthesizers.ivs.backbone import Backbone
from aia_core.synthesizers.ivs.checkpoint import Card, Checkpoint
from aia_core.synthesizers.ivs.codec import Codec
from aia_core.synthesizers.ivs.network import Network

Example = Mapping[str, Any]
"""It has a `target` video, its `length`, and the `seed` of its noise."""


@dataclass
class VideoTask:
    """An example brings its own noise, so a step is the same however its examples are shared among processes."""

    card: Card
    backbone: Backbone
    seed: int
    earlier: Checkpoint | None = None
    net: Network = field(init=False)
    codec: Codec = field(init=False)

    @property
    def checkpoint(self) -> str:
        return f"{self.card.kind}.safetensors"

    @property
    def about(self) -> dict[str, Any]:
        """What a resumed run must share with this one. The backbone may have moved."""
        footage = hashlib.sha256(json.dumps(self.card.consent).encode()).hexdigest()
        design = asdict(self.card.design) | {"backbone": self.card.backbone_sha256}
        return {"model": self.card.kind, **design, "framing": self.card.view, "footage or consent": footage}

    def start(self, device: torch.device) -> nn.Module:
        self.net, self.codec = self.network(device.type).to(device), self.backbone.codec().to(device)
        if device.type != "cpu":
            self.net.wan.enable_gradient_checkpointing()
        return self.net

    def network(self, device: str) -> Network:
        if self.earlier:
            return self.earlier.network(device)
        text = self.backbone.text(self.card.design.prompt, device)
        return checkpoint.untrained(self.card, self.backbone, text, device, self.seed)

    def given(self, example: Example) -> flow.Given:
        raise NotImplementedError

    def weights(self, example: Example, given: flow.Given) -> Tensor | float:
        """Of each latent's error."""
        return 1.0

    def loss(self, net: nn.Module, batch: Mapping[str, Tensor], noise: torch.Generator) -> Tensor:
        inputs, weights = [], []
        for index in range(len(batch["seed"])):
            example = {name: values[index].to(self.net.text.device) for name, values in batch.items()}
            given, clean = self.given(example), self.codec.encode(example["target"][: example["length"]])
            random = torch.Generator().manual_seed(int(example["seed"]))
            inputs.append(flow.noised(given, clean, self.card.design.shift, random))
            weights.append(self.weights(example, given))
        errors = zip(flow.errors(net, inputs), weights, strict=True)
        return torch.stack([(error * weight).mean() for error, weight in errors]).mean()

    def export(self, path: Path) -> None:
        checkpoint.write(path, self.card, self.net)


def card_for(
    kind: str, design: Design, view: str, backbone: Backbone, consent: Iterable[Mapping[str, str | None]]
) -> Card:
    """A release's reference is left out, as it may name a person and a checkpoint gets passed around."""
    records = {json.dumps({name: record[name] for name in ("sha256", "basis", "expires")}) for record in consent}
    if Path(design.backbone).expanduser().is_dir():
        design = replace(design, backbone=str(backbone.folder.resolve()))
    return Card(kind, design, view, backbone.sha256, [json.loads(record) for record in sorted(records)])
