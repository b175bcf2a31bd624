"""From a building's COLMAP models to its pose index.

A COLMAP model holds no descriptors, and its keypoints are not ours. So only its cameras and poses are
taken, and the map photos' own SIFT is triangulated with them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from ipos.arrays import Array
from ipos.building.files import place_of
from ipos.building.names import composed
from ipos.errors import InputError, TooLarge
from ipos.index import Problem
from ipos.photos.clustering import group_sums
from ipos.photos.sift import Sift
from ipos.pose.cameras import Size, View
from ipos.pose.colmap import read_views
from ipos.pose.matching import Gallery, Matches, match_photos
from ipos.pose.model import Model, PoseIndex
from ipos.pose.names import pair_names
from ipos.pose.triangulate import MIN_AGREEMENT, Rays, agreement, consistent, meeting, triangulate

MAX_PHOTOS = 2000  # in one model
MIN_POINTS = 50
TURN_MARGIN = 1.2  # times the matches that the usual way up explains

Features = tuple[Sift, Size]


def build_poses(
    files: Mapping[str, Path], photos: Mapping[str, Features], out: Path
) -> tuple[list[str], list[Problem]]:
    """Write the index to `out`. Returns the places that have a model, and the models left out.

    `files` are those under any PLACE/sparse/, and both mappings are by name below the building's folder.
    """
    models: dict[str, Model] = {}
    problems = []
    for (place, folder), model_files in sorted(_model_folders(files).items()):
        try:
            if place in models:
                raise InputError("only a place's first model is used; this one has a frame of its own")
            views = _by_photo(read_views(model_files), (name for name in photos if place_of(name) == place))
            models[place] = build_model(views, photos)
        except InputError as error:
            problems.append(Problem(file=folder, cause=str(error)))
    PoseIndex(models).save(out)
    return list(models), problems


def build_model(views: Mapping[str, View], photos: Mapping[str, Features]) -> Model:
    """The compact model of the photos named in `views`. Raises InputError if it cannot be trusted."""
    check_photo_count(len(views))
    features = {name: photos[name] for name in views}
    features = {name: (sift, size) for name, (sift, size) in features.items() if len(sift)}
    if len(features) < 2:
        raise InputError("fewer than two of the model's images are usable photos in this place's own folder")
    sifts = [sift for sift, _ in features.values()]
    gallery = Gallery.of(sifts)
    matches = match_photos(sifts, gallery.pairs())
    rays = _best_turns([_turned_rays(name, views[name], *features[name]) for name in features], matches)
    allowed = consistent(rays, matches)
    if (share := agreement(matches, allowed)) < MIN_AGREEMENT:
        raise InputError(f"the poses contradict the photos: only {share:.0%} of the photos fit a neighbour")
    points, point_of = triangulate(rays, allowed)
    if len(points) < MIN_POINTS:
        raise InputError(f"only {len(points)} points can be triangulated; photograph from more standpoints")

    [(camera, _)] = Counter(views[name].camera for name in features).most_common(1)
    descriptors = _mean_descriptors(sifts, point_of, len(points))
    return Model(points, descriptors, *_sightings(sifts, point_of), gallery, camera)


def check_photo_count(count: int) -> None:
    if count > MAX_PHOTOS:
        raise TooLarge(f"{count:,} photos is over the limit of {MAX_PHOTOS:,} for a model")


def _model_folders(files: Mapping[str, Path]) -> dict[tuple[str, str], dict[str, Path]]:
    """Each model's files, by its place and its folder."""
    folders: dict[tuple[str, str], dict[str, Path]] = defaultdict(dict)
    for name, path in files.items():
        parts = composed(name).split("/")
        place = place_of("/".join(parts[: [part.lower() for part in parts].index("sparse", 1) + 1]))
        if Path(name).stem.lower() in {"cameras", "images", "points3d"}:
            folders[place, "/".join(parts[:-1])][parts[-1].lower()] = path
    return folders


def _by_photo(views: Mapping[str, View], photos: Iterable[str]) -> dict[str, View]:
    return {photo: views[image] for photo, image in pair_names(photos, views).items()}


def _turned_rays(name: str, view: View, sift: Sift, size: Size) -> list[Rays]:
    """The features' rays for both ways that the upright photo may lie in the camera, the usual one first.

    COLMAP reads pixels as they are stored, whatever their EXIF orientation.
    """
    (width, height), (x, y) = size, sift.points.T
    if view.camera.has_shape(size):
        pixels = sift.points
    elif view.camera.has_shape((height, width)):
        pixels, size = np.column_stack([y, width - 1 - x]), (height, width)  # orientation 6
    else:
        raise InputError(f"{name} is not the shape of its {view.camera.width} × {view.camera.height} camera")
    view = View(view.camera.resized(size), view.rotation, view.position)
    return [Rays(view.position, view.rays(turned)) for turned in (pixels, np.subtract(size, 1) - pixels)]


def _best_turns(choices: Sequence[Sequence[Rays]], matches: Matches) -> list[Rays]:
    scores = np.zeros((len(choices), 2))
    for (i, j), pairs in matches.items():
        met = np.reshape([meeting(a, b, pairs).sum() for a, b in product(choices[i], choices[j])], (2, 2))
        scores[i] += met.max(axis=1)
        scores[j] += met.max(axis=0)
    turned = scores[:, 1] > TURN_MARGIN * scores[:, 0]
    return [photo[int(turn)] for photo, turn in zip(choices, turned, strict=True)]


def _mean_descriptors(sifts: Sequence[Sift], point_of: Array, count: int) -> Array:
    used = point_of >= 0
    sums = group_sums(np.concatenate([sift.descriptors for sift in sifts])[used], point_of[used], count)
    return np.rint(sums / np.bincount(point_of[used])[:, None]).astype(np.uint8)


def _sightings(sifts: Sequence[Sift], point_of: Array) -> tuple[Array, Array]:
    by_photo = np.split(point_of, np.cumsum([len(sift) for sift in sifts])[:-1])
    seen = [np.unique(points[points >= 0]) for points in by_photo]
    return np.cumsum([0, *map(len, seen)]), np.concatenate(seen).astype(np.int32)
