"""The records that the compiled steps work on, and the delay line that each of them holds."""

from dataclasses import fields
from typing import Any

import numpy as np

from busser.arrays import compiled

Record = Any  # one element of a structured array
LINE_STEP = 0.01  # s
LINE_LENGTH = 128


def record_type(settings: tuple[type, ...], state: str) -> np.dtype:
    """A number for each field of the `settings` dataclasses and each word of `state`, and a delay line."""
    names = [field.name for kind in settings for field in fields(kind)] + state.split()
    return np.dtype([*((name, "f8") for name in [*names, "time", "fed"]), ("line", "f8", LINE_LENGTH)])


def records(kind: np.dtype, count: int, *settings: Any) -> np.ndarray:
    """`count` records at rest. The fields of `settings` are numbers, or arrays of that length."""
    array = np.zeros(count, kind)
    for each in settings:
        for name, value in vars(each).items():
            array[name] = value
    return array


@compiled
def advance(record: Record, dt: float, value: float, delay: float) -> float:
    """Move the record's time on by `dt`, feed `value` to its line, and give what was fed `delay` ago."""
    line, before = record.line, record.time
    record.time = before + dt
    newest = int(record.time / LINE_STEP)
    for slot in range(max(int(before / LINE_STEP) + 1, newest - LINE_LENGTH), newest + 1):
        line[slot % LINE_LENGTH] = record.fed + (value - record.fed) * (slot * LINE_STEP - before) / dt
    record.fed = value
    place = max(record.time - min(delay, (LINE_LENGTH - 2) * LINE_STEP), 0.0) / LINE_STEP
    slot = int(place)
    older = line[slot % LINE_LENGTH]
    if slot < newest:
        return older + (line[(slot + 1) % LINE_LENGTH] - older) * (place - slot)
    return older + (value - older) * (place - slot + 1e-9) / (record.time / LINE_STEP - slot + 1e-9)
