"""Model and policy files."""

from pathlib import Path

from busser.files import read_bytes
from busser.pomdp.formats.cassandra import read_cassandra
from busser.pomdp.formats.limits import MAX_FILE_BYTES
from busser.pomdp.formats.pomdpx import read_pomdpx
from busser.pomdp.model import Model


def read_model(path: Path | str, *, discount: float | None = None, endless: bool = False) -> Model:
    """Read POMDPX if the name ends in .pomdpx or .xml, and Cassandra's format otherwise.

    discount: replaces the file's.
    endless: the model will be solved without a horizon, so a discount of 1 in the file is a fault.
    """
    path = Path(path)
    read = read_pomdpx if path.suffix.lower() in (".pomdpx", ".xml") else read_cassandra
    return read(path, read_bytes(path, MAX_FILE_BYTES), discount, endless)
