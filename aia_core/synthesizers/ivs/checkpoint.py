"""A checkpoint, format 1: the trained weights and a card, in one safetensors file. docs/training.md describes it."""

import datetime
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from aia_core.errors import InputError, RefusedError
from aia_core.runtime.assets import Asset
from aia_core.runtime.fetch import digest
from aia_core.settings import Design
from aia_core.synthesizers.ivs.backbone import Backbone, find_backbone, require_libraries
from aia_core.synthesizers.ivs.codec import Codec
from aia_core.synthesizers.ivs.network import IvsNetwork, Network, StudentNetwork

FORMAT = 1

_KEY = "aia"
_NETWORKS = {"ivs": IvsNetwork, "student": StudentNetwork}


@dataclass(frozen=True)
class Card:
    """
    Attributes:
        kind: ivs or student.
        consent: A record, as in a certificate, for every file that it has learnt from.
        view: The IVS's framing, or the encoder whose crop a student works in.
    """

    kind: str
    design: Design
    view: str
    backbone_sha256: str
    consent: list[dict[str, str | None]]

    def check_consent(self, path: Path) -> None:
        """Weights remember faces, so a checkpoint lasts only as long as the consent of everyone in it."""
        ends = [datetime.date.fromisoformat(day) for record in self.consent if (day := record["expires"])]
        if ends and min(ends) < datetime.date.today():
            raise RefusedError(f"{path} learnt from footage whose consent expired on {min(ends)}; train it again")


@dataclass(frozen=True)
class Checkpoint:
    """One whose card has been read and whose backbone is here. The weights load on first use."""

    path: Path
    card: Card
    backbone: Backbone

    @property
    def models(self) -> tuple[Asset, ...]:
        licence = "the trainer's own, within the consent for its footage"
        return Asset(f"{self.card.kind} checkpoint", "trained here", licence, digest(self.path)), *self.backbone.models

    def network(self, device: str) -> Network:
        """A new one, still on the CPU."""
        from safetensors.torch import load_file

        weights = load_file(self.path)
        net = untrained(self.card, self.backbone, weights.get("text"), device, 0)
        if {name: w.shape for name, w in net.stored().items()} != {name: w.shape for name, w in weights.items()}:
            raise InputError(f"{self.path} is damaged: its weights are not those that its card describes")
        net.load_state_dict(weights, strict=False)
        return net

    def loaded(self, device: str) -> tuple[Network, Codec]:
        """For sampling. The consent is checked each time, since a cached mint can outlive it."""
        self.card.check_consent(self.path)
        key = digest(self.path), device
        if key not in _resident:
            _resident.clear()
            _resident[key] = self.network(device).to(device).eval(), self.backbone.codec().to(device)
        return _resident[key]


_resident: dict[tuple[str, str], tuple[Network, Codec]] = {}


def untrained(card: Card, backbone: Backbone, text: Tensor | None, device: str, seed: int) -> Network:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return _NETWORKS[card.kind](backbone.transformer(device), text, card.design.rank)


def write(path: Path, card: Card, net: Network) -> None:
    from safetensors.torch import save_file

    weights = {name: weight.detach().cpu().contiguous() for name, weight in net.stored().items()}
    save_file(weights, path, {_KEY: json.dumps({"format": FORMAT, **asdict(card)})})


def open_checkpoint(path: Path, kind: str, backbone: str | None = None) -> Checkpoint:
    """`backbone` says where the one that it was trained on is now."""
    require_libraries()
    card = _card(path, kind)
    card.check_consent(path)
    found = find_backbone(backbone or card.design.backbone)
    if found.sha256 != card.backbone_sha256:
        raise InputError(f"{path} was trained on other weights than {found.folder}; name its own with --backbone")
    return Checkpoint(path, card, found)


def _card(path: Path, kind: str) -> Card:
    from safetensors import SafetensorError, safe_open

    if not path.is_file():
        raise InputError(f"{path} is not a file; name the checkpoint that aia train {kind} wrote")
    try:
        with safe_open(path, "pt") as file:
            fields = json.loads(file.metadata()[_KEY])
        if (format := fields.pop("format")) != FORMAT:
            raise InputError(f"{path} has format {format}, and this AIA reads {FORMAT}; update AIA")
        card = Card(**{**fields, "design": Design(**fields["design"])})
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is not a checkpoint from aia train {kind}, or is damaged") from None
    if card.kind != kind:
        raise InputError(f"{path} is from aia train {card.kind}, and this needs one from aia train {kind}")
    return card
