"""The real scene around the face. A clip decodes from its start, so it is read once for all of a mint's passes."""

import itertools
from dataclasses import dataclass

from aia_core.ops.arrays import Floats
from aia_core.render.skeleton import Body
from aia_core.runtime.spill import Spilled
from aia_core.synthesizers.wan.view import View, views
from aia_core.types.track import Track


@dataclass(frozen=True)
class Scene:
    """One frame: its `view`, what that shows with the face blacked out, and the body's joints if they were sought."""

    view: View
    picture: Spilled
    body: Floats | None


def read_scenes(track: Track, framing: str, short_side: int, body: Body | None) -> dict[int, Scene]:
    framed, scenes = views(track, framing, short_side), {}
    for frame, rgb in enumerate(itertools.islice(track.clip.frames(), max(framed) + 1)):
        if view := framed.get(frame):
            seen, picture = track.observations[frame], view.cut(rgb)
            picture[view.hole(seen, track.size)] = 0
            scenes[frame] = Scene(view, Spilled(picture), body.joints(rgb, seen.mesh) if body else None)
    return scenes
