"""Perception against the simulator's truth."""

import numpy as np
import pytest

from busser.config import Config
from busser.devices.camera import DepthFrame, Intrinsics
from busser.geometry import about_z, apart, apply, pose
from busser.glasses import CONTENTS, MAX_STACK
from busser.perception.pipeline import Perception
from busser.perception.registration import Registration
from busser.perception.scene import FREE, OCCUPIED, UNSEEN, Kind
from busser.sim import rays
from busser.sim.lockstep import Lockstep
from busser.sim.scenes import random_scene
from busser.sim.spec import tray_margin
from busser.skills.reach.mover import HandMover

WORST = {"camera_shift": 0.03, "camera_turn": 5.0, "arm_error": 0.008}


def survey(robot, config=None):
    HandMover(robot.world.arm, robot.watch, config or Config()).show_hand()
    return robot.watch.look(3)[-1]


def in_table(scene, x, y):
    return apply(np.linalg.inv(scene.base_from_table), np.array([x, y, 0.0]))


@pytest.mark.parametrize(
    ("seed", "contents"), list(enumerate(c for c in CONTENTS if c.total <= MAX_STACK)), ids=str
)
def test_every_legal_stack_is_read_and_placed(table, seed, contents):
    robot = table(
        (str(contents), 0.36, -0.1), ("B", 0.36, 0.1), seed=seed, table_height=-0.005 * seed, **WORST
    )
    scene = survey(robot)
    stack, other = sorted(scene.stacks, key=lambda each: each.position[1])
    assert stack.contents == contents
    assert stack.likelihood.sum() == pytest.approx(1)
    assert apart(stack.position, other.position) == pytest.approx(0.2, abs=0.008)
    assert apart(stack.position, in_table(scene, 0.36, -0.1)) < 0.025
    assert apart(scene.tray.position, in_table(scene, 0.23, 0.17)) < 0.03
    assert not scene.things


@pytest.mark.parametrize(
    ("width", "height", "camera"),
    [(640, 480, (1.0, 0.5, 0.6)), (320, 240, (0.9, -0.1, 0.75)), (1280, 720, (0.7, -0.8, 0.5))],
)
def test_other_resolutions_and_poses_need_no_setting_but_the_rough_pose(table, width, height, camera):
    config = Config(camera={"position": camera, "looks_at": (0.3, 0.0, 0.08)})
    world = table(("BS", 0.42, -0.12), ("SSS", 0.4, 0.08), config=config, table_height=-0.05, **WORST).world
    lens = Intrinsics(width, height, 0.95 * width, 0.95 * width, width / 2, height / 2)
    directions = rays.pixel_directions(lens)
    ranges = rays.cast(world.model, world.data, world.base_from_camera, directions).ranges
    depth = (ranges + np.random.default_rng(0).normal(0, 0.002, len(ranges))) * directions[:, 2]
    scene = Perception(config).process(DepthFrame(depth.reshape(height, width), lens), world.arm.state())
    assert sorted(str(stack.contents) for stack in scene.stacks) == ["BS", "SSS"]
    assert scene.hand is not None
    assert scene.tray is not None


def test_the_grid_tells_free_occupied_and_unseen_apart(table):
    scene = survey(table(("BBB", 0.42, -0.1), camera_turn=0, camera_shift=0))
    assert scene.occupancy.at(in_table(scene, 0.42, -0.25)) == FREE
    assert OCCUPIED in {scene.occupancy.at(in_table(scene, x, -0.1)) for x in (0.44, 0.45, 0.46)}
    assert scene.occupancy.at(in_table(scene, 0.32, -0.113)) == UNSEEN


@pytest.mark.parametrize("seed", range(10))
def test_a_fallen_glass_and_a_large_box_are_not_taken_for_stacks(table, seed):
    fallen = {"glasses": "BS"[seed % 2], "at": (0.38, -0.15), "fallen": True}
    box = {"at": (0.42, 0.1), "size": (0.08, 0.13 + 0.005 * seed, 0.13)}
    scene = survey(table(fallen, blocks=[box], seed=seed))
    assert not scene.stacks
    kinds = {(thing.position[1] > in_table(scene, 0.4, 0)[1], thing.kind) for thing in scene.things}
    assert kinds == {(False, Kind.FALLEN_GLASS), (True, Kind.OBSTACLE)}


@pytest.mark.parametrize("size", "BS")
def test_a_glass_upside_down_counts_as_fallen(table, size):
    robot = table((size, 0.38, -0.1))
    robot.world.data.qpos[-5:] = (0.097, 0, 1, 0, 0)
    scene = survey(robot)
    assert not scene.stacks
    assert [thing.kind for thing in scene.things] == [Kind.FALLEN_GLASS]


@pytest.mark.parametrize("seed", [5093, 5199, 6182, 1266])
def test_the_places_of_a_half_hidden_tray_are_on_it(seed):
    config = Config()
    robot = Lockstep(random_scene(seed, config), config)
    scene = survey(robot)
    for place in apply(scene.base_from_table, scene.tray.places):
        assert tray_margin(place[:2], robot.world.spec.tray, config) < -0.03


def test_a_blank_frame_shows_no_table():
    frame = DepthFrame(np.full((48, 64), np.nan, np.float32), Intrinsics(64, 48, 60, 60, 32, 24))
    assert Perception(Config()).process(frame, None).table_from_camera is None


def test_registration_recovers_a_known_turn_and_starts_again_when_the_camera_is_bumped():
    rng, registration = np.random.default_rng(0), Registration()
    for truth in (pose(about_z(0.08), (0.03, -0.02, 0.01)), pose(about_z(-0.03), (0.15, 0.1, 0.01))):
        for point in rng.uniform((0.2, -0.3, 0.1), (0.5, 0.3, 0.3), (40, 3)):
            registration.add(point, apply(truth, point) + rng.normal(0, 0.001, 3))
        assert registration.table_from_base == pytest.approx(truth, abs=0.002)
