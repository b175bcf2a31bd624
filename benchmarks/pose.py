"""6-DoF poses on the lounge set: beside pycolmap, by the thesis's methods, and from motion."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pycolmap

from benchmarks.common import argument_parser, print_table
from benchmarks.pose_colmap import ColmapLocaliser
from ipos.arrays import Array
from ipos.mapping.reconstruct import reconstruct_place
from ipos.photos.clustering import kmeans, nearest
from ipos.photos.decode import Photo, decode, resized
from ipos.photos.fused.describe import quick_sift
from ipos.photos.sift import Sift, extract_sift
from ipos.photos.thesis.bow import BowIndex, build_bow
from ipos.pose import thesis
from ipos.pose.build import build_model
from ipos.pose.cameras import Camera, View, rotation_of
from ipos.pose.colmap import read_views
from ipos.pose.known import calibrated_camera, read_intrinsics, read_poses
from ipos.pose.locator import estimate_pose
from ipos.pose.matching import Gallery
from ipos.pose.model import PoseIndex

PLACE = "Lounge"
SIZE = (540, 360)
ZONES = 4  # places, as in the thesis
GAZE = 2.0  # metres ahead of the camera: the spot that decides a photo's zone
HEADER = ["Method", "Registered", "Median cm", "Median degrees", "Worst cm", "Median ms"]


@dataclass(frozen=True)
class Shot:
    path: Path
    photo: Photo
    pose: Array | None = None  # the truth: (4, 4), camera to world

    @cached_property
    def sift(self) -> Sift:
        """As the thesis's methods have it."""
        return extract_sift(self.photo.grey)

    @cached_property
    def quick(self) -> Sift:
        """As `fused` has it."""
        return quick_sift(self.photo)


class Lounge:
    def __init__(self, photos: Path, work: Path) -> None:
        self.folder, self.work = photos / "lounge", work
        poses = read_poses(self.folder / "poses.txt")
        self.camera = calibrated_camera(read_intrinsics(self.folder / "K.txt"), SIZE)
        shots = [_shot(self.folder / name, pose) for name, pose in poses.items()]
        self.map, self.queries = ([s for s in shots if s.path.parts[-3] == part] for part in ("map", "query"))
        self.strangers = [_shot(path) for path in sorted(photos.glob("corridors/query/*/*"))]

    def reconstruct(self, *known: Path):
        """The outcome of `ipos reconstruct`, and the views in the model that it wrote."""
        out, start = self.work / f"sparse{len(known)}", time.process_time()
        outcome = reconstruct_place(self.folder / "map" / PLACE, out, *known)
        print(f"`ipos reconstruct` took {time.process_time() - start:.0f} s of CPU.\n")
        return outcome, read_views({path.name: path for path in out.iterdir()})

    @cached_property
    def views(self) -> dict[str, View]:
        return self.reconstruct(self.folder / "poses.txt", self.folder / "K.txt")[1]


def _shot(path: Path, pose: Array | None = None) -> Shot:
    return Shot(path, decode(path.read_bytes()), pose)


def _index(views: dict[str, View], places: dict[str, Sequence[Shot]], kind: str = "quick") -> PoseIndex:
    def model(shots):
        features = {
            shot.path.name: (getattr(shot, kind), shot.photo.size)
            for shot in shots
            if shot.path.name in views
        }
        return build_model({name: views[name] for name in features}, features)

    return PoseIndex({place: model(shots) for place, shots in places.items()})


def _ours(index: PoseIndex, camera: Camera | None, shot: Shot) -> Array | None:
    """(3, 4), camera to world. Extracts SIFT afresh, so that its time counts."""
    pose = estimate_pose(index, PLACE, shot.photo, quick_sift(shot.photo), camera)
    return pose and np.column_stack([rotation_of(np.array(pose.rotation)), pose.position])


def _cropped(shot: Shot, width: int, height: int) -> Shot:
    """As if from another camera: the middle of the photo, enlarged to the working size."""
    left, top = (shot.photo.size[0] - width) // 2, (shot.photo.size[1] - height) // 2
    return replace(shot, photo=Photo(resized(shot.photo.rgb[top : top + height, left : left + width])))


def _timed(function: Callable, items: Sequence) -> tuple[list, Array]:
    """Each item's result, and its milliseconds of CPU."""
    results, clock = [], [time.process_time()]
    for item in items:
        results.append(function(item))
        clock.append(time.process_time())
    return results, np.diff(clock) * 1000


def _row(label: str, poses: Sequence[Array | None], ms: Array, shots: Sequence[Shot]) -> list[str]:
    found = [(pose, shot.pose) for pose, shot in zip(poses, shots, strict=True) if pose is not None]
    cm = [100 * np.linalg.norm(pose[:3, 3] - truth[:3, 3]) for pose, truth in found]
    turns = [np.linalg.norm(cv2.Rodrigues(pose[:3, :3].T @ truth[:3, :3])[0]) for pose, truth in found]
    errors = f"{np.median(cm):.1f}", f"{np.degrees(np.median(turns)):.2f}", f"{max(cm):.0f}"
    return [label, f"{len(found)} of {len(shots)}", *errors, f"{np.median(ms):.0f}"]


def ours(lounge: Lounge) -> None:
    index, thin = (_index(lounge.views, {PLACE: lounge.map[::step]}) for step in (1, 3))
    unknown, queries = partial(_ours, index, None), lounge.queries
    runs = [
        ("iPoS, intrinsics given", partial(_ours, index, lounge.camera), queries),
        ("iPoS, intrinsics unknown", unknown, queries),
        ("iPoS, another camera: 8% longer lens", unknown, [_cropped(s, 592, 395) for s in queries]),
        ("iPoS, intrinsics unknown, a third of the map", partial(_ours, thin, None), queries),
    ]
    print_table(HEADER, (_row(label, *_timed(register, shots), shots) for label, register, shots in runs))
    described = [shot for shot in queries if len(shot.quick)]
    _, ms = _timed(lambda shot: estimate_pose(index, PLACE, shot.photo, shot.quick), described)
    print(f"Without extracting SIFT: median {np.median(ms):.0f} ms.")
    posed = sum(unknown(shot) is not None for shot in lounge.strangers)
    print(f"Photos of another building given a pose: {posed} of {len(lounge.strangers)}.\n")


def colmap(lounge: Lounge) -> None:
    gallery, queries = Gallery.of([shot.sift for shot in lounge.map]), lounge.queries
    peer = ColmapLocaliser({s.path: s.pose for s in lounge.map}, lounge.camera, gallery.pairs(), lounge.work)
    shortlists = [(shot.path, gallery.most_like(shot.sift, peer.SHORTLIST)) for shot in queries]
    found, matching = _timed(lambda asked: peer.correspond(*asked), shortlists)

    def row(label: str, calibrated: bool) -> list[str]:
        poses, solving = _timed(lambda pairs: peer.solve(*pairs, calibrated), found)
        return _row(label, poses, matching + solving, queries)

    print_table(HEADER, [row("pycolmap, intrinsics given", True), row("pycolmap, intrinsics unknown", False)])


def variants(lounge: Lounge) -> None:
    def gazes(shots):
        return np.array([shot.pose[:3, 3] + GAZE * shot.pose[:3, 2] for shot in shots])

    centres = kmeans(gazes(lounge.map), ZONES)
    zones, truth = (nearest(gazes(shots), centres) for shots in (lounge.map, lounge.queries))
    places = {str(zone): [lounge.map[i] for i in np.flatnonzero(zones == zone)] for zone in range(ZONES)}
    build_bow([shot.sift for shots in places.values() for shot in shots], np.sort(zones), lounge.work / "bow")
    atlas = thesis.Atlas(
        _index(lounge.views, places, "sift"), BowIndex.load(lounge.work / "bow"), list(places)
    )

    def register(shots: Sequence[Shot], method: str, **options) -> list[thesis.Registration | None]:
        return [thesis.register(s.photo, s.sift, atlas, method, thesis.Options(**options)) for s in shots]

    def row(label: str, method: str, camera: Camera | None = None, **options) -> list[str]:
        found = register(lounge.queries, method, camera=camera, **options)
        right = [named.place == str(zone) for named, zone in zip(found, truth, strict=True) if named]
        strangers = np.mean([bool(named) for named in register(lounge.strangers, method, **options)])
        rates = right.count(True) / len(found), right.count(False) / len(found), strangers
        return [label, *(f"{100 * rate:.0f}" for rate in rates)]

    rows = [row(method.upper(), method) for method in thesis.METHODS]
    rows += [row(f"PMv, {solver}", "pm", solvers=[solver]) for solver in thesis.SOLVERS]
    rows += [row(f"HM, {points}", "hm", points=points) for points in ("less-visible", "high-visible")]
    print_table(
        ["Method", "Right %", "Wrong %", "Strangers named %"], [*rows, row("HMc", "hm", lounge.camera)]
    )
    best = [named.solvers for named in register(lounge.queries, "hm", points="less-visible") if named]
    shares = ([name, f"{np.mean([name in names for names in best]):.0%}"] for name in thesis.SOLVERS)
    print_table(["Solver", "Bp (section 9.5.4), ties included"], shares)


def motion(lounge: Lounge) -> None:
    outcome, views = lounge.reconstruct()
    print_table(
        ["Photos in fragment", "Doubt"], ([len(part.photos), part.doubt] for part in outcome.fragments)
    )
    held = [shot for shot in lounge.map if shot.path.name in views]
    found = np.array([views[shot.path.name].position for shot in held])
    truth = np.array([shot.pose[:3, 3] for shot in held])
    cm = 100 * np.linalg.norm(pycolmap.estimate_sim3d(found, truth) * found - truth, axis=1)
    print(f"The {len(held)} written, once aligned: median {np.median(cm):.1f} cm, worst {cm.max():.0f} cm.")


PARTS = {"ours": ours, "pycolmap": colmap, "thesis": variants, "motion": motion}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with TemporaryDirectory() as work:
        lounge = Lounge(arguments.datasets / "photos", Path(work))
        for part in arguments.only:
            PARTS[part](lounge)


if __name__ == "__main__":
    main()
