"""Lining the hand up over its target by sight."""

import numpy as np

from busser.arrays import Floats
from busser.errors import Failure, SkillError
from busser.geometry import about_z, apart
from busser.perception.scene import FREE, Scene
from busser.skills.reach.alignment import Aligner
from busser.skills.reach.motion import Motions
from busser.skills.reach.paths import Waypoint
from busser.skills.reach.request import HandProgress, HandReport
from busser.skills.reach.transfer import Approach
from busser.skills.watch import Watch

LINING_UP_HAND, LINING_UP_GLASS = "lining up the hand", "lining up the glass"
MOST_BLIND_FRAMES = 8
_MOST_STEPS = 30
_FARTHEST = 0.06  # m of nudges; more means that what was seen is not the target
_SAME_STACK = 0.025  # m
_TRAY_SLACK = 0.028  # m; further from its place, a glass could stand on the tray's edge
_IN_THE_WAY = 0.06  # m


def line_up(
    approach: Approach, holding: bool, aligner: Aligner, motions: Motions, watch: Watch, report: HandReport
) -> None:
    """Nudge the hand until the aligner commits. Its offsets are along the hand's own axes."""
    step = LINING_UP_GLASS if holding else LINING_UP_HAND
    table_from_hand, start = about_z(approach.yaw), motions.here()
    blind = changed = 0
    for _ in range(_MOST_STEPS):
        scene = watch.look()[0]
        seen = _offset(scene, approach, holding)
        if seen is None or scene.base_from_table is None:
            blind += 1
            if blind > MOST_BLIND_FRAMES:
                raise SkillError(Failure.HAND_NOT_SEEN, f"the camera lost it while {step}")
            continue
        if _has_changed(scene, approach):
            changed += 1
            if changed > 2:
                raise SkillError(Failure.NO_PROGRESS, f"the table changed under the hand while {step}")
            continue
        nudge = aligner.step(table_from_hand.T @ seen)
        report(HandProgress(step, *aligner.estimate(), holding))
        if nudge is None:
            return
        if nudge.any():
            here = motions.here()
            position = here.position + scene.base_from_table[:3, :3] @ table_from_hand @ nudge
            if np.linalg.norm(position - start.position) > _FARTHEST:
                break
            motions.through(Waypoint.at(position, here.yaw, approach.pitch))
    raise SkillError(Failure.NO_PROGRESS, f"the hand did not settle while {step}")


def _offset(scene: Scene, approach: Approach, holding: bool) -> Floats | None:
    """The hand, or the glass in it, less where it should hover. Both come from one frame where they can."""
    if scene.hand is None:
        return None
    moving = scene.hand.held if holding else scene.hand.position
    if moving is None:
        return None
    target = approach.tips(approach.hover)
    for stack in scene.stacks:
        if approach.site.contents.total and apart(stack.position, approach.site.position) < _SAME_STACK:
            target[:2] = stack.position[:2]
    return np.append(moving[:2], scene.hand.position[2]) - target


def _has_changed(scene: Scene, approach: Approach) -> bool:
    """Whether the stack or the tray that should be there has gone, or another stack has come."""
    site = approach.site
    nearest = min((apart(stack.position, site.position) for stack in scene.stacks), default=np.inf)
    if not site.contents.total:
        places = () if scene.tray is None else scene.tray.places
        off_tray = site.position[2] > 0 and all(apart(place, site.position) > _TRAY_SLACK for place in places)
        return off_tray or nearest < _IN_THE_WAY
    bare = scene.occupancy is not None and scene.occupancy.at(site.position) == FREE
    return nearest > _SAME_STACK and (bare or nearest < _IN_THE_WAY)
