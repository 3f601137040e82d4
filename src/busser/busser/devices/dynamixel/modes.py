"""Bringing a servo into position control, from whatever mode it was left in."""

import logging
from contextlib import suppress
from dataclasses import dataclass

from busser.devices.dynamixel import tables
from busser.devices.dynamixel.bus import MODEL, Bus, BusError, RefusedError, Register
from busser.devices.dynamixel.tables import MX, TURN, X

POSITION_MODE = 3
MULTI_TURN_MODES = (4, 5)
TIMED_PROFILE = 0x04  # the drive mode in which the speed register holds a duration

_log = logging.getLogger(__name__)


class Motor:
    """The registers of one servo on a bus."""

    def __init__(self, bus: Bus, id: int) -> None:
        self.bus = bus
        self.id = id
        self.table = tables.table_of(bus.read(id, MODEL))

    def read(self, register: Register) -> int:
        return self.bus.read(self.id, register)

    def write(self, values: dict[Register, int]) -> None:
        self.bus.write(self.id, values)

    def read_or(self, register: Register, default: int) -> int:
        """For a register that some firmware lacks."""
        with suppress(RefusedError):
            return self.read(register)
        return default

    def offer(self, values: dict[Register, int]) -> bool:
        """Write what the servo is free to refuse."""
        with suppress(RefusedError):
            self.write(values)
            return True
        return False


@dataclass(frozen=True)
class Limits:
    lowest: int  # ticks
    highest: int
    one_turn: bool  # enabling torque folds the position into 0..4095
    fastest: int = 1023  # speed steps
    watchdog: bool = False  # there may be one, and it is safe to arm


def enter_position_control(motor: Motor) -> Limits:
    """Change only what must be changed, and nothing while the servo holds a load."""
    limits = _prepare_mx(motor) if motor.table is MX else _prepare_x(motor)
    motor.offer({motor.table.acceleration: 0})
    return limits


def _change_mode(motor: Motor, found: str, register: Register, value: int) -> None:
    if motor.read(motor.table.torque):
        raise BusError(
            f"it is in {found} with torque on, and a change of mode would drop the cup; "
            "support the cup and switch the servo off and on"
        )
    motor.write({register: value})
    _log.warning("servo %d was in %s, and is now set to position control", motor.id, found)


def _prepare_mx(motor: Motor) -> Limits:
    lowest, highest = motor.read_or(MX.lowest, 0), motor.read_or(MX.highest, TURN - 1)
    if motor.read_or(tables.MX_TORQUE_MODE, 0):
        _change_mode(motor, "torque mode", tables.MX_TORQUE_MODE, 0)
    if lowest == highest == 0:
        highest = TURN - 1
        _change_mode(motor, "wheel mode", MX.highest, highest)
    if motor.read_or(tables.MX_TORQUE_LIMIT, 1) == 0 and (full := motor.read_or(tables.MX_MAX_TORQUE, 0)):
        # An earlier alarm shut it down. Its goal goes first, or it would make for the old one.
        motor.write({MX.goal: motor.read(MX.position), MX.speed: 1})
        motor.write({tables.MX_TORQUE_LIMIT: full})
    if lowest == highest == TURN - 1:
        if (divider := motor.read_or(tables.MX_DIVIDER, 1)) > 1:
            raise BusError(f"its Resolution Divider (register 22) is {divider}; set it to 1")
        return Limits(-7 * TURN, 7 * TURN, one_turn=False)
    return Limits(lowest, highest, one_turn=True)


def _prepare_x(motor: Motor) -> Limits:
    if (drive := motor.read_or(tables.X_DRIVE_MODE, 0)) & TIMED_PROFILE:
        _change_mode(motor, "time-based drive mode", tables.X_DRIVE_MODE, drive & ~TIMED_PROFILE)
    mode = motor.read_or(tables.X_OPERATING_MODE, POSITION_MODE)
    if mode not in (POSITION_MODE, *MULTI_TURN_MODES):
        _change_mode(motor, f"operating mode {mode}", tables.X_OPERATING_MODE, POSITION_MODE)
    if offset := motor.read_or(tables.X_HOMING_OFFSET, 0):
        _log.warning(
            "servo %d has a Homing Offset (register 20) of %d; set it to 0, because with it "
            "a watchdog trip can move the servo in multi-turn mode, where the watchdog is left off",
            motor.id,
            offset,
        )
    fastest = motor.read_or(tables.X_VELOCITY_LIMIT, 0) or Limits.fastest
    if mode in MULTI_TURN_MODES:
        return Limits(-255 * TURN, 255 * TURN, one_turn=False, fastest=fastest, watchdog=not offset)
    lowest, highest = motor.read_or(X.lowest, 0), motor.read_or(X.highest, 0) or TURN - 1
    return Limits(lowest, highest, one_turn=True, fastest=fastest, watchdog=True)
