"""What a running node needs from ComfyUI: progress, cancel, the device, and a line to the editor."""

from typing import Any

from comfy import model_management
from comfy.utils import ProgressBar
from comfy_execution.utils import get_executing_context
from server import PromptServer

from aia_core.runtime.progress import Progress


def progress() -> Progress:
    """Drives the running node's progress bar, and raises once the user has cancelled."""
    bar = ProgressBar(1)

    def report(stage: str, done: int, total: int) -> None:
        model_management.throw_exception_if_processing_interrupted()  # The bar checks too, but it is throttled.
        bar.update_absolute(done, max(total, 1))

    return report


def device() -> str:
    """The host's device if it is a CUDA or ROCm card. MPS and DirectML lack operations that the core needs."""
    chosen = model_management.get_torch_device()
    return str(chosen) if chosen.type == "cuda" else "cpu"


def share_memory() -> None:
    """Have ComfyUI unload its own models, if need be, whenever a studio model is about to load."""
    from aia_core.runtime import sessions

    sessions.make_room_with(model_management.free_memory)


def tell_editor(event: str, **detail: Any) -> None:
    """Send an event about the running node to the editor that queued it."""
    server = PromptServer.instance
    if server.client_id:
        server.send_sync(event, {"node": get_executing_context().node_id, **detail}, server.client_id)
