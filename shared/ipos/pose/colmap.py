"""The cameras and poses of a COLMAP model, binary or text (COLMAP manual, "Output Format")."""

import os
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ipos.errors import InputError, TooLarge, naming
from ipos.pose.cameras import Camera, View, rotation_of

MAX_IMAGES = 20_000
MAX_NAME_BYTES = 4096
MAX_COORDINATE = 1e9
OBSERVATION_BYTES = 24  # x, y and a point's id
PIXEL_CENTRE = 0.5  # where COLMAP puts the centre of the first pixel


class CameraModel(NamedTuple):
    name: str
    focal_lengths: int
    coefficients: int
    fisheye: bool = False


# By COLMAP's id. Each lists its focal lengths, its principal point, then a prefix of OpenCV's coefficients.
CAMERA_MODELS = {
    0: CameraModel("SIMPLE_PINHOLE", 1, 0),
    1: CameraModel("PINHOLE", 2, 0),
    2: CameraModel("SIMPLE_RADIAL", 1, 1),
    3: CameraModel("RADIAL", 1, 2),
    4: CameraModel("OPENCV", 2, 4),
    5: CameraModel("OPENCV_FISHEYE", 2, 4, fisheye=True),
    6: CameraModel("FULL_OPENCV", 2, 8),
    8: CameraModel("SIMPLE_RADIAL_FISHEYE", 1, 1, fisheye=True),
    9: CameraModel("RADIAL_FISHEYE", 1, 2, fisheye=True),
}


class Image(NamedTuple):
    name: str
    camera_id: int
    pose: Sequence[float]  # world to camera: a quaternion, then a translation


def read_views(files: Mapping[str, Path]) -> dict[str, View]:
    """Views by image name. `files` are one model's, by file name. Like COLMAP, this prefers binary."""
    for suffix, (read_cameras, read_images) in _READERS.items():
        if {f"cameras.{suffix}", f"images.{suffix}"} <= files.keys():
            cameras = dict(_read(read_cameras, files, f"cameras.{suffix}"))
            images = _read(read_images, files, f"images.{suffix}")
            return {image.name: _view(image, cameras) for image in images}
    raise InputError("a COLMAP model needs cameras.bin and images.bin, or cameras.txt and images.txt")


def _read(reader: Callable[[BinaryIO], Iterator], files: Mapping[str, Path], name: str) -> list:
    entries = []
    with naming(name), files[name].open("rb") as file:
        try:
            for entry in reader(file):
                entries.append(entry)
                if len(entries) > MAX_IMAGES:
                    raise TooLarge(f"over the limit of {MAX_IMAGES:,} entries")
        except InputError:
            raise
        except (ValueError, OverflowError, struct.error) as error:
            raise InputError(f"entry {len(entries) + 1} is cut short or not in COLMAP's format") from error
    return entries


def _view(image: Image, cameras: Mapping[int, Camera]) -> View:
    pose = np.array(image.pose)
    if image.camera_id not in cameras:
        raise InputError(f"image {image.name} uses camera {image.camera_id}, which the model lacks")
    if not (np.abs(pose) < MAX_COORDINATE).all() or abs(np.linalg.norm(pose[:4]) - 1) > 0.01:
        raise InputError(f"image {image.name} has no valid pose")
    rotation = rotation_of(pose[:4]).T
    return View(cameras[image.camera_id], rotation, -rotation @ pose[4:])


def _model(id_or_name: int | str) -> CameraModel:
    for number, model in CAMERA_MODELS.items():
        if id_or_name in (number, model.name):
            return model
    supported = ", ".join(model.name for model in CAMERA_MODELS.values())
    raise InputError(f"camera model {id_or_name} is not one of {supported}")


def _camera(model: CameraModel, width: int, height: int, parameters: Sequence[float]) -> Camera:
    focals, (cx, cy, *distortion) = parameters[: model.focal_lengths], parameters[model.focal_lengths :]
    in_range = all(abs(value) < MAX_COORDINATE for value in (width, height, *parameters))
    if len(distortion) != model.coefficients or not in_range or min(width, height, *focals) < 1:
        raise InputError(f"a {model.name} camera has impossible parameters")
    distortion += [0.0] * (-len(distortion) % 4)
    cx, cy = cx - PIXEL_CENTRE, cy - PIXEL_CENTRE
    return Camera(width, height, focals[0], focals[-1], cx, cy, tuple(distortion), model.fisheye)


def _unpack(file: BinaryIO, layout: str) -> tuple:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))


def _binary_cameras(file: BinaryIO) -> Iterator[tuple[int, Camera]]:
    for _ in range(*_unpack(file, "<Q")):
        camera_id, model_id, width, height = _unpack(file, "<IiQQ")
        model = _model(model_id)
        parameters = _unpack(file, f"<{model.focal_lengths + 2 + model.coefficients}d")
        yield camera_id, _camera(model, width, height, parameters)


def _binary_images(file: BinaryIO) -> Iterator[Image]:
    size = os.fstat(file.fileno()).st_size
    for _ in range(*_unpack(file, "<Q")):
        _, *pose, camera_id = _unpack(file, "<I7dI")
        start = file.tell()
        name, _ = file.read(MAX_NAME_BYTES).split(b"\0", 1)
        file.seek(start + len(name) + 1)
        end = _unpack(file, "<Q")[0] * OBSERVATION_BYTES + file.tell()
        if end > size:
            raise ValueError("the observations run past the end")
        file.seek(end)
        yield Image(name.decode(), camera_id, pose)


def _text_lines(file: BinaryIO) -> Iterator[str]:
    lines = map(str.strip, TextIOWrapper(file, "utf-8-sig"))
    return (line for line in lines if not line.startswith("#"))


def _text_cameras(file: BinaryIO) -> Iterator[tuple[int, Camera]]:
    for line in filter(None, _text_lines(file)):
        camera_id, model, width, height, *parameters = line.split()
        yield int(camera_id), _camera(_model(model), int(width), int(height), [*map(float, parameters)])


def _text_images(file: BinaryIO) -> Iterator[Image]:
    lines = _text_lines(file)
    for line in filter(None, lines):
        _, qw, qx, qy, qz, x, y, z, camera_id, name = line.split(maxsplit=9)
        observations = next(lines, "")  # Each image has a second line, even if it is empty.
        if observations and not observations.rsplit(maxsplit=1)[-1].lstrip("-").isdigit():
            raise InputError(f"image {name} must be followed by a line of observations, or an empty line")
        yield Image(name, int(camera_id), [*map(float, (qw, qx, qy, qz, x, y, z))])


_READERS = {"bin": (_binary_cameras, _binary_images), "txt": (_text_cameras, _text_images)}
