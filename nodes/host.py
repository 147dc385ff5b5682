"""What a running node needs from ComfyUI: progress, cancel, the device, and a line to the editor."""

from typing import Any

from comfy import model_management
from comfy.utils import ProgressBar
from comfy_execution.graph_utils import is_link
from comfy_execution.utils import get_executing_context
from server import PromptServer

from aia_core.runtime.progress import Progress


def progress() -> Progress:
    """Drives the running node's progress bar, names each stage on it, and raises once the user has cancelled."""
    bar, named = ProgressBar(1), ""

    def report(stage: str, done: int, total: int) -> None:
        nonlocal named
        model_management.throw_exception_if_processing_interrupted()  # The bar checks too, but it is throttled.
        bar.update_absolute(done, max(total, 1))
        if stage != named:
            tell_editor("aia.stage", stage=(named := stage))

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
    server, running = PromptServer.instance, get_executing_context()
    if server.client_id:
        server.send_sync(event, {"node": running.node_id, "prompt_id": running.prompt_id, **detail}, server.client_id)


def running_nodes() -> list[dict[str, Any]]:
    """The running job's nodes in API form, less those that none of its outputs depends on."""
    jobs, wanted = PromptServer.instance.prompt_queue.get_current_queue_volatile()[0], get_executing_context().prompt_id
    prompt, due = next((job[2], list(job[4])) for job in jobs if job[1] == wanted)
    found: dict[str, dict[str, Any]] = {}
    while due:
        if (name := due.pop()) not in found:
            found[name] = prompt[name]
            due += [value[0] for value in prompt[name]["inputs"].values() if is_link(value)]
    return list(found.values())
