"""`busser segment`: the objects in one depth frame."""

import io
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from busser.cli.options import AsJson

if TYPE_CHECKING:
    from busser.perception.segments import Segmentation

_TIMED_RUNS = 5


def segment(
    depth: Annotated[Path, typer.Argument(help="16-bit PNG in mm, or float TIFF or .npy in m.")],
    camera_info: Annotated[
        Path | None, typer.Option(help="ROS camera_info YAML. By default, camera.yaml beside the image.")
    ] = None,
    labels_out: Annotated[
        Path | None, typer.Option(help="Write a PNG of labels at the input's size, 0 for background.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(help="Write a PNG of the depths, segments and occupancy grid.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the table, the objects on it and the free space in a depth frame."""
    import numpy as np
    from PIL import Image
    from rich.console import Console

    from busser.devices.recording import CAMERA_NAME, read_frame
    from busser.files import check_outputs, write_atomically

    frame = read_frame(depth, camera_info)
    inputs = depth, camera_info or depth.with_name(CAMERA_NAME)
    check_outputs((labels_out, (".png",)), (picture, (".png",)), inputs=inputs)
    with Console(stderr=True).status("Segmenting; the first run compiles for about 20 s"):
        from busser.perception.occupancy import occupancy_grid
        from busser.perception.segments import segment_frame
        from busser.perception.table import table_frame

        found, seconds = segment_frame(frame), []
        for _ in range(_TIMED_RUNS):
            start = time.perf_counter()
            segment_frame(frame)
            seconds.append(time.perf_counter() - start)
        report = _report(found) | {"milliseconds": round(1000 * float(np.median(seconds)), 3)}
        if labels_out:
            file = io.BytesIO()
            Image.fromarray(found.labels.astype(np.min_scalar_type(found.labels.max()))).save(file, "PNG")
            write_atomically(labels_out, file.getvalue())
        if picture:
            from busser.bench.segment_picture import draw_segments

            plane = found.plane
            grid = occupancy_grid(found.cloud, table_frame(plane), plane.noise) if plane else None
            write_atomically(picture, draw_segments(frame.depth, found.labels, grid))
    print(json.dumps(report) if as_json else _in_words(report))


def _report(found: "Segmentation") -> dict[str, Any]:
    import numpy as np

    from busser.perception.segments import describe_segments
    from busser.perception.table import table_frame

    if found.plane is None:
        has_depth = np.isfinite(found.cloud.points).any()
        reason = "no flat surface is in view" if has_depth else "the frame has no valid depth"
        return {"objects": [], "table": None, "reason": reason}
    pose, pixels = table_frame(found.plane), np.bincount(found.labels.ravel())
    objects = [
        {"label": each.label, "pixels": int(pixels[each.label]), "position": each.position.round(4).tolist()}
        | {key: round(getattr(each, key), 4) for key in ("radius", "bottom", "top", "length", "width")}
        for each in describe_segments(found.cloud, found.grid_labels, pose)
    ]
    table = {"table_from_camera": pose.round(6).tolist(), "noise": round(found.plane.noise, 5)}
    return {"objects": objects, "table": table, "reason": None if objects else "nothing stands on the table"}


def _in_words(report: dict[str, Any]) -> str:
    lines = []
    if table := report["table"]:
        lines.append(f"Table {table['table_from_camera'][2][3]:.3f} m under the camera")
    if not (objects := report["objects"]):
        return "\n".join([*lines, f"No objects: {report['reason']}"])
    lines.append(f"{len(objects)} object{'s' * (len(objects) > 1)} in {report['milliseconds']:.1f} ms\n")
    lines.append("label   pixels  ahead, mm  left, mm  length  width  top")
    for each in objects:
        x, y, length, width, top = (
            round(1000 * m) for m in (*each["position"][:2], each["length"], each["width"], each["top"])
        )
        lines.append(f"{each['label']:5}{each['pixels']:9}{x:11}{y:10}{length:8}{width:7}{top:5}")
    return "\n".join(lines)
