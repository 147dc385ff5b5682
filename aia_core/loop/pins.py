"""An artist's pins and vetoes: which of them can be honoured, and what came of them."""

from aia_core.errors import InputError
from aia_core.types.mint import Mint, Policy, frames_of


def check_pins(mint: Mint, policy: Policy) -> None:
    """Refuse a pin that is outside the clip, on an untracked frame, or beyond its segment's budget."""
    track = mint.track
    for frame in policy.pins:
        if not 0 <= frame < track.length:
            raise InputError(f"frame {frame} cannot be pinned, because the clip has frames 0 to {track.length - 1}")
        if frame not in track.observations:
            raise InputError(f"frame {frame} cannot be pinned, because the subject is not tracked in it")
    for segment in mint.segments:
        taken = mint.anchors_in(segment)
        needed = len({*taken, *(frame for frame in policy.pins if frame in frames_of(segment))})
        if needed > max(policy.budget, len(taken)):
            raise InputError(
                f"with the pins, frames {segment[0]}-{segment[1]} need {needed} anchors and the budget is "
                f"{policy.budget}; raise the budget to {needed}, or remove a pin"
            )


def fixed_anchors(mint: Mint) -> dict[int, str]:
    """The anchors that no pin or veto changes, each with the reason."""
    painted = dict.fromkeys(mint.recipe.swapper.keyframes, "it is painted")
    return painted | {frame: "it ends a segment" for segment in mint.segments for frame in segment}


def remarks(mint: Mint) -> list[str]:
    """A sentence for each pin, veto or painted anchor that did not do what it was meant to."""
    policy, fixed = mint.recipe.policy or Policy(), fixed_anchors(mint)
    said = [
        f"The pin on frame {frame} does nothing: it is an anchor already, because {fixed[frame]}."
        for frame in policy.pins
        if frame in fixed
    ]
    said += [
        f"Frame {frame} is vetoed but stays an anchor, because {fixed.get(frame, 'it was one before the loop')}."
        for frame in policy.vetoes
        if frame in mint.anchors
    ]
    said += [
        f"The pin on frame {turn.frame} lowered its likeness from {turn.before:.3f} to {turn.after:.3f}."
        for turn in mint.history
        if turn.outcome == "pinned" and round(turn.after, 3) < round(turn.before, 3)
    ]
    return [*said, *mint.recipe.swapper.remarks.values()]
