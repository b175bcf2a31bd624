"""The thesis's ways to name a place from 3D models (section 9.3), as published."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.errors import InputError
from ipos.photos.decode import USUAL_LENS, Photo
from ipos.photos.sift import Sift
from ipos.photos.thesis.bow import BowIndex
from ipos.photos.thesis.locator import decide
from ipos.photos.thesis.options import QueryOptions
from ipos.pose.cameras import Camera
from ipos.pose.matching import ratio_test
from ipos.pose.model import PoseIndex
from ipos.pose.solve import Fit, errors, ransac

TOP_CORRESPONDENCES = 50  # algorithms 10 and 11
MAX_ERROR = 5.0  # pixels; Et and Rt
MIN_REPROJECTED = 8  # Tp

# How many photos see each point -> which points are kept (section 9.2.2)
POINT_SETS: dict[str, Callable[[Array], Array]] = {
    "all": lambda visibility: visibility >= 2,
    "less-visible": lambda visibility: visibility == 2,
    "high-visible": lambda visibility: visibility > 2,
}
SOLVERS = {"itr": cv2.SOLVEPNP_ITERATIVE, "epnp": cv2.SOLVEPNP_EPNP, "p3p": cv2.SOLVEPNP_P3P}


@dataclass(frozen=True)
class Options:
    points: str = "all"
    solvers: Sequence[str] = tuple(SOLVERS)  # one alone is PMv
    ratio: float = 0.7
    camera: Camera | None = None  # the photo's calibration, as in HMc; without, a usual lens is assumed


@dataclass(frozen=True)
class Atlas:
    """A building's 3D models, and for `nm-2d` and `hm` its photos."""

    poses: PoseIndex
    bow: BowIndex
    places: Sequence[str]  # in the order that `bow` numbers them


@dataclass(frozen=True)
class Registration:
    place: str
    fit: Fit | None = None  # `pm` and `hm` give a pose
    solvers: tuple[str, ...] = ()  # those that found most inliers; Bp counts these


PUBLISHED = Options()


def register(
    photo: Photo, sift: Sift, atlas: Atlas, method: str, options: Options = PUBLISHED
) -> Registration | None:
    """The photo's place by one of METHODS, or None."""
    _check("method", [method], METHODS)
    _check("points", [options.points], POINT_SETS)
    _check("solvers", options.solvers, SOLVERS)
    return METHODS[method](photo, sift, atlas, options)


def _naive_2d(photo: Photo, sift: Sift, atlas: Atlas, options: Options) -> Registration | None:
    """Section 9.3.1: the place of the photo that matches most features."""
    place = decide(photo, sift, atlas.bow, "bow", QueryOptions(ranking="naive")).place
    return None if place is None else Registration(atlas.places[place])


def _naive_3d(photo: Photo, sift: Sift, atlas: Atlas, options: Options) -> Registration | None:
    """Algorithm 9: the model with most correspondences."""
    counts = {place: len(_correspond(sift, atlas, place, options)[0]) for place in atlas.poses.models}
    place = _sole_best(counts)
    return None if place is None else Registration(place)


def _pose_matching(photo: Photo, sift: Sift, atlas: Atlas, options: Options) -> Registration | None:
    """Algorithm 10: the model whose pose has most inliers."""
    found = {
        place: _best_pose(photo, place, *_correspond(sift, atlas, place, options), options)
        for place in atlas.poses.models
    }
    place = _sole_best({place: posed.fit.count for place, posed in found.items() if posed and posed.fit})
    return None if place is None else found[place]


def _hybrid_matching(photo: Photo, sift: Sift, atlas: Atlas, options: Options) -> Registration | None:
    """Algorithm 11: NM-2D names the place, and a pose in its model must bear that out."""
    named = _naive_2d(photo, sift, atlas, options)
    if named is None or named.place not in atlas.poses.models:
        return None
    points, pixels = _correspond(sift, atlas, named.place, options)
    posed = _best_pose(photo, named.place, points, pixels, options)
    if posed and posed.fit and (errors(posed.fit.view, points, pixels) < MAX_ERROR).sum() >= MIN_REPROJECTED:
        return posed
    return None


METHODS = {"nm-2d": _naive_2d, "nm-3d": _naive_3d, "pm": _pose_matching, "hm": _hybrid_matching}


def _correspond(sift: Sift, atlas: Atlas, place: str, options: Options) -> tuple[Array, Array]:
    """Points (n, 3) of a place's model and their pixels (n, 2), clearest match first."""
    model = atlas.poses.models[place]
    kept = np.flatnonzero(POINT_SETS[options.points](model.visibility))
    features, matched = ratio_test(sift.descriptors, model.descriptors[kept], options.ratio).T
    return model.points[kept[matched]], sift.points[features]


def _best_pose(
    photo: Photo, place: str, points: Array, pixels: Array, options: Options
) -> Registration | None:
    camera = options.camera.resized(photo.size) if options.camera else Camera.of_lens(photo.size, USUAL_LENS)
    top = slice(TOP_CORRESPONDENCES)
    tried = {
        name: ransac(points[top], pixels[top], camera, SOLVERS[name], MAX_ERROR) for name in options.solvers
    }
    fits = {name: fit for name, fit in tried.items() if fit}
    best = _best({name: fit.count for name, fit in fits.items()})
    return Registration(place, fits[best[0]], best) if best else None


def _best(scores: Mapping[str, int]) -> tuple[str, ...]:
    most = max(scores.values(), default=0)
    return tuple(name for name, score in scores.items() if score == most > 0)


def _sole_best(scores: Mapping[str, int]) -> str | None:
    """A tie names no place."""
    best = _best(scores)
    return best[0] if len(best) == 1 else None


def _check(field: str, names: Sequence[str], table: Mapping[str, object]) -> None:
    for name in names:
        if name not in table:
            raise InputError(f"{field}: {name!r} is not one of {', '.join(table)}")
