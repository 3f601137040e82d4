"""Opening a serial port for one of the drivers."""

import errno
import os
import termios
from contextlib import suppress

import serial

from busser.errors import InputError

PORT_ERRORS = (OSError, termios.error)  # what pyserial raises once an adapter is unplugged

_CAUSES = {
    errno.ENOENT: "no such port; the attached ones are in /dev/serial/by-id",
    errno.EACCES: "permission denied; join the port's group, usually dialout",
    errno.EAGAIN: "the port is already in use",
    None: "not a serial port",
}


def open_port(path: str, baud: int) -> serial.Serial:
    """8N1, locked against a second driver, with reads that never wait."""
    try:
        port = serial.Serial(path, baud, timeout=0, write_timeout=0.5, exclusive=True)
    except OSError as error:
        raise InputError(f"{path}: {_CAUSES.get(error.errno) or os.strerror(error.errno or 0)}") from error
    except (ValueError, termios.error) as error:
        raise InputError(f"{path}: cannot run at {baud} baud") from error
    with suppress(ValueError, NotImplementedError):  # not every adapter has a latency timer
        port.set_low_latency_mode(True)
    return port
