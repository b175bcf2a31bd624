"""Where a frame was taken: map photos are surveyed from their neighbours, and it is resected from those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ipos.arrays import Array
from ipos.walks.adjustment import Cameras, Points, Sightings, adjust, level, rays_through

# Standard deviations, as in Cameras.doubts.
MAP_DOUBTS = (0.1, 0.1, 0.03, 0.15, 0.15, 0.02, 1e-4)
STAIR_DOUBTS = (0.1, 0.1, 0.5, 0.3, 0.3, 0.02, 1e-4)
SURVEY_DOUBTS = (0.1, 0.1, 0.05, 0.02, 0.02, 0.01, 1e-4)
VISITOR_DOUBTS = (2, 2, 0.2, 0.3, 0.3, 1, 0.015)  # One frame says little of the lens, so a walk learns it.
NEARNESS, NEARNESS_DOUBT = 0.35, 0.4  # 1 / metres to what is seen indoors
KNOWN = 0.25  # the most doubt in a distance, as a share of it
BESIDE = 0.3  # metres at the usual distance. In a hall, the same parallax is five times as far.
ROUGHLY = 0.05  # radians by which the surveys of two photos may disagree
TRIES = 60
MIN_MATCHES, MAX_MATCHES = 8, 80  # with one photo

# Short of these, a result may be metres out.
MIN_FITTING, MIN_SHARE = 15, 0.6
MIN_THICKNESS = 0.05  # radians, as a standard deviation. A line of text may be on many signs.
MIN_WIDTH = 0.07  # the same, in a map photo. One distant poster does not show from which side it is seen.


class Standpoint(NamedTuple):
    point: complex  # as in a Spot
    heading: float  # radians
    on_stairs: bool


class View(NamedTuple):
    """A neighbour's matches."""

    standpoint: Standpoint
    keypoints: Array  # (n,) numbers of the surveyed photo's
    seen: Array  # (n,) as in Sightings


@dataclass(frozen=True)
class Survey:
    """A map photo's keypoints in space."""

    centre: Array  # (3,)
    rays: Array  # (n, 3) east, north and up
    nearness: Array
    doubts: Array

    @property
    def has_distances(self) -> bool:
        return bool((self.doubts < KNOWN * self.nearness).sum() >= MIN_FITTING)


class Shared(NamedTuple):
    """A frame's matches with a map photo, surest first."""

    photo: Survey
    keypoints: Array  # (n,) numbers of the photo's
    seen: Array  # (n,) as in Sightings


class Resection(NamedTuple):
    point: complex
    heading: float  # radians
    zoom: float  # the log of how much longer the lens is than was thought


def survey(standpoint: Standpoint, keypoints: Array, views: Sequence[View]) -> Survey:
    """`keypoints` are as in Sightings.seen. Those that no view shows keep the usual distance."""
    standpoints = [standpoint, *(view.standpoint for view in views)]
    cameras = Cameras(
        np.array([(each.point.imag, each.point.real, 0) for each in standpoints]),
        np.array([each.heading for each in standpoints]),
        np.array([STAIR_DOUBTS if each.on_stairs else MAP_DOUBTS for each in standpoints]),
    )
    rays = rays_through(keypoints)
    nearness, doubts = np.full(len(rays), NEARNESS), np.full(len(rays), NEARNESS_DOUBT)
    if not views:
        return Survey(cameras.centres[0], rays @ level(standpoint.heading).T, nearness, doubts)
    shown, point = np.unique(np.concatenate([view.keypoints for view in views]), return_inverse=True)
    camera = np.repeat(np.arange(1, len(standpoints)), [len(view.seen) for view in views])
    sightings = Sightings(camera, point, np.concatenate([view.seen for view in views]))
    found = adjust(cameras, Points(0 * shown, rays[shown], nearness[shown], doubts[shown]), sightings)
    fitting = point[found.fits]
    nearness[shown[fitting]], doubts[shown[fitting]] = found.nearness[fitting], found.doubts[fitting]
    return Survey(cameras.centres[0] + found.moved[0, :3], rays @ found.turns[0].T, nearness, doubts)


def resect(matches: Sequence[Shared]) -> Resection | None:
    """`matches` has the best photo first. Photos that lie far apart give no distances, and place only a
    frame that was taken beside one of them.
    """
    if found := _resect(matches, KNOWN):
        return found
    found, (x, y, _) = _resect(matches[:1], np.inf), matches[0].photo.centre
    return found if found and abs(found.point - complex(y, x)) < BESIDE else None


def _resect(matches: Sequence[Shared], doubt: float) -> Resection | None:
    """Each survey may shift a little as a whole, since the walk that placed it is rough."""
    columns = [_known(camera, each, doubt) for camera, each in enumerate(matches, 1)]
    camera, rays, nearness, doubts, seen = map(np.concatenate, zip(*columns, strict=True))
    centres = np.array([np.zeros(3), *(each.photo.centre for each in matches)])
    if not (guess := _guess(centres[camera] + rays / nearness[:, None], seen)):
        return None
    (turn, centre), start, headings = guess, np.zeros((len(centres), 7)), np.zeros(len(centres))
    centres[0, :2], headings[0] = centre[:2], np.arctan2(*turn[:2, 2])
    start[0, 2], start[0, 3:6] = centre[2], cv2.Rodrigues(turn @ level(headings[0]).T)[0].ravel()
    found = adjust(
        Cameras(centres, headings, np.array([VISITOR_DOUBTS, *[SURVEY_DOUBTS] * len(matches)])),
        Points(camera, rays @ level(0), nearness, doubts),
        Sightings(0 * camera, np.arange(len(seen)), seen),
        start,
    )
    (x, y, _), (east, north, _), fits = centres[0] + found.moved[0, :3], found.turns[0, :, 2], found.fits
    if fits.mean() < MIN_SHARE or not _is_spread(np.unique(seen[fits]), rays[fits], camera[fits]):
        return None
    return Resection(complex(y, x), float(np.arctan2(east, north)), float(found.moved[0, 6]))


def _guess(things: Array, seen: Array) -> tuple[Array, Array] | None:
    """The camera's turn and centre, by RANSAC."""
    if len(np.unique(seen)) < MIN_FITTING:
        return None
    image = np.column_stack([seen.real, seen.imag])
    try:
        solved, turn, shift, _ = cv2.solvePnPRansac(
            things,
            image,
            np.eye(3),
            np.zeros(4),
            reprojectionError=ROUGHLY,
            iterationsCount=TRIES,
            flags=cv2.SOLVEPNP_SQPNP,
        )
    except cv2.error:  # SQPnP asserts that its points are spread out.
        return None
    if not solved:
        return None
    turn = cv2.Rodrigues(turn)[0].T
    return turn, -turn @ shift.ravel()


def _known(camera: int, shared: Shared, doubt: float) -> tuple[Array, ...]:
    photo, keypoints, seen = shared
    known = np.flatnonzero((photo.doubts < doubt * photo.nearness)[keypoints])[:MAX_MATCHES]
    own = keypoints[known]
    return np.full(len(own), camera), photo.rays[own], photo.nearness[own], photo.doubts[own], seen[known]


def _is_spread(seen: Array, rays: Array, camera: Array) -> bool:
    if len(seen) < MIN_FITTING:
        return False
    thickness = np.linalg.eigvalsh(np.cov(seen.real, seen.imag))[0] ** 0.5
    width = max(np.linalg.norm(rays[camera == each, :2].std(axis=0)) for each in np.unique(camera))
    return bool(thickness > MIN_THICKNESS and width > MIN_WIDTH)
