import sys
from types import SimpleNamespace

import pytest

from aia_core import registry
from aia_core.errors import InputError
from aia_core.runtime.assets import Asset
from aia_core.settings import DEFAULTS


def test_an_unknown_name_is_an_error_for_every_kind_of_engine():
    for build in (
        lambda: registry.synthesizer("other", None, DEFAULTS),
        lambda: registry.swapper("other"),
        lambda: registry.encoder("other", "cpu"),
        lambda: registry.tracker("dlib", "cpu", "other"),
        lambda: registry.tracker("dlib", "cpu", masks=["other"]),
    ):
        with pytest.raises(InputError, match="is 'other'; use"):
            build()


def test_a_module_and_one_line_add_an_engine_and_list_its_model(monkeypatch):
    model = Asset("new.onnx", "swaps a face", "MIT", "")
    monkeypatch.setitem(sys.modules, "aia_core.new", SimpleNamespace(build=lambda device: [device]))
    monkeypatch.setitem(registry.SWAPPERS, "new", registry.Entry("new", models=(model,)))
    assert registry.swapper("new") == ["cpu"] and model in registry.optional_models()


def test_every_line_names_a_builder_and_real_settings():
    for table in (registry.SWAPPERS, registry.SYNTHESIZERS, registry.ENCODERS, registry.DETECTORS, registry.MASKS):
        for entry in table.values():
            assert callable(getattr(entry.imported(), entry.builder)) and set(entry.settings) <= vars(DEFAULTS).keys()
