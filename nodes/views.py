"""Previews. A node sends the editor a description and a token, and the editor asks for the frames it shows.

So a run spends no time on pictures that nobody looks at, and leaves none in the temp folder.
"""

import secrets
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from comfy_api.latest import io

from . import host

if TYPE_CHECKING:
    from aia_core.output.editor.views import Viewable
    from aia_core.types.mint import Mint

shown: "weakref.WeakValueDictionary[str, Viewable]" = weakref.WeakValueDictionary()
"""By token. A value lasts as long as ComfyUI's cache holds it."""


def view(value: "Viewable", **more: Any) -> dict[str, Any]:
    from aia_core.output.editor.views import describe

    token = secrets.token_hex(16)
    shown[token] = value
    return {"token": token, **describe(value), **more}


def showing(value: "Viewable", *others: Any, **more: Any) -> io.NodeOutput:
    """A node's result: `value` on its first output, with a preview, and then `others`."""
    return io.NodeOutput(value, *others, ui={"aia": [view(value, **more)]})


def live() -> "Callable[[Mint], None]":
    """A `watch` for the loop that keeps the running node's timeline up to date."""
    return lambda mint: host.tell_editor("aia.view", view=view(mint, running=True))
