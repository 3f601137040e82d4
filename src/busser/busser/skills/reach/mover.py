"""Moving one stack: line up over it by sight, grasp, carry, line up again, release."""

from collections.abc import Callable, Sequence

import numpy as np

from busser.arrays import Floats
from busser.config import Config
from busser.devices.arm import Arm, ArmState
from busser.devices.kinematics import Kinematics
from busser.devices.vx300s import VX300S
from busser.errors import Failure, SkillError
from busser.geometry import about_z, apart
from busser.glasses import MAX_STACK, Contents, glass_in_gap, layers, stack_height
from busser.perception.scene import Scene
from busser.skills.reach.alignment import Aligner, BeliefAligner
from busser.skills.reach.motion import Motions
from busser.skills.reach.paths import Waypoint
from busser.skills.reach.request import HandProgress, HandReport, MoveRequest, Obstacle, Site
from busser.skills.reach.transfer import Approach, Geometry
from busser.skills.watch import Watch

PARK_RADIUS = 0.22  # m from the base, where the hand hides none of the table
_PARK_HEIGHT = 0.22  # m; also the height that is safe when nothing is known
_MOST_STEPS = 30
_MOST_BLIND_FRAMES = 8
_FARTHEST_NUDGE = 0.06  # m; more than this means that what was seen is not the target
_SAME_STACK = 0.025  # m
_CONTACT_PACE = 0.35
_EMPTY_GAP = 0.004  # m from either end of the fingers' travel


def holds_something(state: ArmState) -> bool:
    return VX300S.min_gap + _EMPTY_GAP < state.gap < VX300S.max_gap - _EMPTY_GAP


class HandMover:
    def __init__(
        self,
        arm: Arm,
        watch: Watch,
        config: Config,
        report: HandReport = lambda progress: None,
        aligner: Callable[[], Aligner] = BeliefAligner,
    ) -> None:
        self._motions = Motions(arm, watch, Kinematics(VX300S), config.motion)
        self._watch, self._glasses, self._report, self._aligner = watch, config.glasses, report, aligner

    def show_hand(self) -> None:
        self._tell("showing the hand")
        motions = self._motions
        here = motions.here()
        height = _PARK_HEIGHT
        if holds_something(motions.state()):
            height = stack_height(Contents(MAX_STACK), self._glasses) + self._glasses.big.height + 0.03
        if motions.points_down():
            height = max(height, here.height)
            motions.through(here.raised_to(height), Waypoint(PARK_RADIUS, here.azimuth, height, 0.0))
        else:
            motions.unfold(Waypoint(PARK_RADIUS, 0.0, height, 0.0))
        if not any(self._watch.look()[0].hand for _ in range(_MOST_BLIND_FRAMES)):
            raise SkillError(
                Failure.HAND_NOT_SEEN, "check that the camera is within 30 mm and 5° of its setting"
            )

    def move(self, request: MoveRequest) -> None:
        motions, geometry = self._motions, self._geometry()
        source, destination = request.source, request.destination
        carried = self._held_contents() if source is None else source.contents
        if not carried.may_join(destination.contents):
            raise SkillError(Failure.INVALID_GOAL, f"{carried} may not go into {destination.contents}")
        release = geometry.release(carried, destination, request.obstacles)
        standing = [*request.obstacles, geometry.obstacle(destination)]
        if source is None:
            self._check_reach(geometry, motions.here(), release, geometry.hanging(carried), standing)
            self.put_down(carried, release, standing)
            return
        grasp = geometry.grasp(source, standing)
        over_source = grasp.waypoint(geometry.base_from_table, grasp.hover)
        self._check_reach(geometry, over_source, release, geometry.hanging(carried), standing)
        grasped_at = self._pick_up(grasp, standing)
        try:
            self.put_down(carried, release, standing)
        except SkillError as error:
            if error.failure in (Failure.HAND_NOT_SEEN, Failure.UNREACHABLE, Failure.NO_PROGRESS):
                self._tell("putting the glass back")
                back = grasped_at.raised_to(grasped_at.height + 0.002)
                motions.through(
                    *geometry.route(motions.here(), back, geometry.hanging(carried), standing), pace=0.5
                )
                self._let_go([*standing, geometry.obstacle(source)])
            raise

    def lift(self, source: Site, obstacles: Sequence[Obstacle] = ()) -> None:
        """Grasp a stack and raise it clear of the table."""
        grasped_at = self._pick_up(self._geometry().grasp(source, obstacles), obstacles)
        self._motions.through(grasped_at.raised_to(grasped_at.height + 0.05))

    def put_down(self, carried: Contents, release: Approach, standing: Sequence[Obstacle]) -> None:
        motions, geometry = self._motions, self._geometry()
        self._tell("carrying")
        hover = release.waypoint(geometry.base_from_table, release.hover)
        motions.through(*geometry.route(motions.here(), hover, geometry.hanging(carried), standing))
        if not holds_something(motions.state()):
            raise SkillError(Failure.GLASS_FALLEN, "the glass slipped from the fingers")
        self._align(release, "lining up to release", holding=True)
        self._descend(release)
        self._tell("releasing")
        self._let_go(
            [*standing, geometry.obstacle(Site(release.site.position, carried.joined(release.site.contents)))]
        )

    def _pick_up(self, grasp: Approach, standing: Sequence[Obstacle]) -> Waypoint:
        motions, geometry = self._motions, self._geometry()
        if holds_something(motions.state()):
            raise SkillError(Failure.HAND_FULL, "the fingers already hold something")
        self._tell("reaching")
        if motions.state().gap < VX300S.max_gap - _EMPTY_GAP:
            motions.grip(VX300S.max_gap)
        everything = [*standing, geometry.obstacle(grasp.site)]
        hover = grasp.waypoint(geometry.base_from_table, grasp.hover)
        motions.through(*geometry.route(motions.here(), hover, 0.0, everything))
        self._align(grasp, "lining up to grasp", holding=False)
        self._descend(grasp)
        self._tell("grasping")
        gap = motions.grip(0.0)
        expected = layers(grasp.site.contents, self._glasses)[0].glass
        if glass_in_gap(gap, self._glasses) != expected:
            self._let_go(everything)
            found = (
                f"the fingers closed to {1000 * gap:.0f} mm on a rim of {1000 * expected.top_diameter:.0f}"
            )
            raise SkillError(Failure.GRASP_FAILED, found)
        return motions.here()

    def _align(self, approach: Approach, step: str, holding: bool) -> None:
        """Nudge the hand until the aligner commits. Offsets are along the hand's own axes."""
        aligner, table_from_hand = self._aligner(), about_z(approach.yaw)
        start, blind = self._motions.here(), 0
        for _ in range(_MOST_STEPS):
            scene = self._watch.look()[0]
            seen = _offset(scene, approach, holding)
            if seen is None or scene.base_from_table is None:
                blind += 1
                if blind > _MOST_BLIND_FRAMES:
                    raise SkillError(Failure.HAND_NOT_SEEN, f"the camera lost it while {step}")
                continue
            nudge = aligner.step(table_from_hand.T @ seen)
            self._report(HandProgress(step, *aligner.estimate(), holding))
            if nudge is None:
                return
            if nudge.any():
                here = self._motions.here()
                position = here.position + scene.base_from_table[:3, :3] @ table_from_hand @ nudge
                if np.linalg.norm(position - start.position) > _FARTHEST_NUDGE:
                    break
                self._motions.through(Waypoint.at(position, here.yaw))
        raise SkillError(Failure.NO_PROGRESS, f"the hand did not settle while {step}")

    def _descend(self, approach: Approach) -> None:
        here = self._motions.here()
        self._motions.through(
            here.raised_to(here.height + approach.bottom - approach.hover), pace=_CONTACT_PACE
        )

    def _let_go(self, obstacles: Sequence[Obstacle]) -> None:
        motions = self._motions
        if motions.grip(VX300S.max_gap) < VX300S.max_gap - _EMPTY_GAP:
            raise SkillError(Failure.ARM_FAULT, "the fingers did not open")
        here = motions.here()
        park = Waypoint(min(here.radius, PARK_RADIUS), here.azimuth, _PARK_HEIGHT, 0.0)
        motions.through(*self._known.route(here, park, 0.0, obstacles)[:2])

    def _check_reach(
        self,
        geometry: Geometry,
        start: Waypoint,
        release: Approach,
        hanging: float,
        standing: Sequence[Obstacle],
    ) -> None:
        if not self._motions.points_down():
            raise SkillError(Failure.INVALID_GOAL, "the hand must be shown before it moves a glass")
        end = release.waypoint(geometry.base_from_table, release.hover)
        way = geometry.route(self._motions.here(), start, 0.0, standing) + geometry.route(
            start, end, hanging, standing
        )
        stretched = [at._replace(radius=at.radius + 0.015) for at in way]  # room to line up
        if not self._motions.reaches(way) or not self._motions.reaches(stretched):
            raise SkillError(
                Failure.UNREACHABLE, f"{max(start.radius, end.radius):.2f} m from the base is too far"
            )

    def _geometry(self) -> Geometry:
        scene = self._watch.look()[0]
        if scene.base_from_table is None or scene.table_from_camera is None:
            raise SkillError(Failure.HAND_NOT_SEEN, "the camera has not yet seen the hand")
        self._known = Geometry(VX300S, self._glasses, scene.table_from_camera[:3, 3], scene.base_from_table)
        return self._known

    def _held_contents(self) -> Contents:
        glass = glass_in_gap(self._motions.state().gap, self._glasses)
        if glass is None:
            failure = Failure.HAND_FULL if holds_something(self._motions.state()) else Failure.INVALID_GOAL
            raise SkillError(failure, "the fingers hold no glass that is known")
        return Contents(big=1) if glass == self._glasses.big else Contents(small=1)

    def _tell(self, step: str) -> None:
        self._report(HandProgress(step, np.zeros(3), np.zeros(3), holds_something(self._motions.state())))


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
