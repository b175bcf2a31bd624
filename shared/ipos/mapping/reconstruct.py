"""Makes a place's COLMAP model from its photos and videos, on the mapper's machine. Needs pycolmap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from tqdm import tqdm

from ipos.arrays import Array
from ipos.building.files import MEDIA, Kind, kind_of, list_folder
from ipos.building.names import natural
from ipos.errors import InputError
from ipos.index import Problem
from ipos.mapping.records import views_of
from ipos.photos.decode import LONG_SIDE, USUAL_LENS, Photo
from ipos.photos.fused.describe import quick_sift
from ipos.photos.sift import extract_sift
from ipos.photos.upright import turned
from ipos.photos.video import frame_name
from ipos.pose.build import build_model, check_photo_count
from ipos.pose.cameras import Camera
from ipos.pose.colmap import read_views
from ipos.pose.known import calibrated_camera, read_intrinsics, read_poses
from ipos.pose.matching import Gallery, match_photos
from ipos.pose.names import pair_names
from ipos.pose.sfm import Project, Shot, Solution

MIN_SIGHTINGS = 10  # points, for a photo to count as part of a model
# Finding the poses takes more and fainter features than using them does.
MOTION_POINTS = 2000
MOTION_CONTRAST = 0.01


@dataclass(frozen=True)
class Fragment:
    """Photos that share one frame."""

    photos: list[str]
    points: int
    error: float  # mean reprojection error, in pixels at the working size
    doubt: str | None


@dataclass(frozen=True)
class Reconstruction:
    photos: list[str]  # all that could be used
    fragments: list[Fragment]  # largest first
    written: Fragment | None  # the largest that is not doubtful
    problems: list[Problem]  # files left out


def reconstruct_place(
    place: Path, out: Path, poses: Path | None = None, intrinsics: Path | None = None
) -> Reconstruction:
    """Triangulates if there are `poses`, and otherwise runs structure from motion. Writes to `out`."""
    files = _media(place)
    known = _known_poses(place, files, poses) if poses else {}
    shots, problems = _read_shots(files, known, read_intrinsics(intrinsics) if intrinsics else None)
    if len(shots) < 2:
        causes = "".join(f"; {problem.file}: {problem.cause}" for problem in problems[:3])
        raise InputError(f"{place}: fewer than two usable photos{causes}")
    check_photo_count(len(shots))

    with TemporaryDirectory() as work:
        solutions = _solve(shots, known, Path(work), calibrated=bool(intrinsics))
        fragments = [_review(solution, shots, Path(work)) for solution in solutions]
    written = next((fragment for fragment in fragments if not fragment.doubt), None)
    if written:
        out.mkdir(parents=True, exist_ok=True)
        solutions[fragments.index(written)].model.write_binary(out)
    return Reconstruction([shot.name for shot in shots], fragments, written, problems)


def _media(place: Path) -> dict[str, Path]:
    media = {name: path for name, path in list_folder(place).items() if kind_of(name) in MEDIA}
    own = sorted((name for name in media if "/" not in name), key=natural)
    if not own:
        hint = f"; name a place's folder, such as {next(iter(media.values())).parent}" if media else ""
        raise InputError(f"{place}: holds no photos or videos{hint}")
    return {name: media[name] for name in own}


def _known_poses(place: Path, files: Mapping[str, Path], path: Path) -> dict[str, Array]:
    poses = read_poses(path)
    paired = pair_names(((place.resolve() / name).as_posix() for name in files), poses)
    if not paired:
        raise InputError(f"{path}: names none of the photos in {place}")
    return {Path(photo).name: poses[name] for photo, name in paired.items()}


def _read_shots(
    files: Mapping[str, Path], known: Mapping[str, Array], matrix: Array | None
) -> tuple[list[Shot], list[Problem]]:
    def shot(name: str, photo: Photo, path: Path) -> Shot:
        if known and name not in known:
            raise InputError("no pose is given for it")
        if not len(indexed := quick_sift(photo)):
            raise InputError("it shows no features")
        sift = indexed if known else extract_sift(photo.grey, MOTION_POINTS, MOTION_CONTRAST)
        return Shot(
            name, sift, indexed, _camera(photo, path, matrix), bool(matrix is not None or photo.focal)
        )

    shots, problems = [], []
    for name, path in tqdm(files.items(), "Extracting", unit="file", disable=None):
        try:
            shots += [
                shot(frame_name(name, seconds, yaw), turned(photo, -turn), path)
                for seconds, yaw, photo, turn in views_of(name, path)
            ]
        except InputError as error:
            problems.append(Problem(file=name, cause=str(error)))
    return shots, problems


def _camera(photo: Photo, path: Path, matrix: Array | None) -> Camera:
    if matrix is None and photo.focal:
        return Camera.centred(photo.size, photo.focal)
    if matrix is None:
        return Camera.of_lens(photo.size, USUAL_LENS)
    if kind_of(path.name) is Kind.VIDEO:
        raise InputError("intrinsics are for photos; phones crop and stabilise a video")
    with Image.open(path) as image:
        short, long = sorted(image.size)
    upright = (long, short) if photo.size[0] == LONG_SIDE else (short, long)
    return calibrated_camera(matrix, upright).resized(photo.size)


def _solve(shots: Sequence[Shot], known: Mapping[str, Array], work: Path, calibrated: bool) -> list[Solution]:
    """Largest first."""
    sifts = [shot.sift for shot in shots]
    pairs = tqdm(Gallery.of(sifts).pairs(), "Matching", unit="pair", disable=None)
    project = Project(shots, match_photos(sifts, pairs), work, calibrated)
    if known:
        return [project.triangulate([known[shot.name] for shot in shots])]
    with tqdm(desc="Mapping", total=len(shots), unit="photo", disable=None) as progress:
        solutions = project.from_motion(progress.update)
    return sorted(solutions, key=lambda solution: -solution.model.num_reg_images())


def _review(solution: Solution, shots: Sequence[Shot], work: Path) -> Fragment:
    model = solution.model
    held = {image.name for image in model.images.values() if image.num_points3D >= MIN_SIGHTINGS}
    return Fragment(
        photos=[shot.name for shot in shots if shot.name in held],
        points=model.num_points3D(),
        error=model.compute_mean_reprojection_error(),
        doubt=solution.doubt or _refusal(solution, shots, work),
    )


def _refusal(solution: Solution, shots: Sequence[Shot], work: Path) -> str | None:
    """Why an index build would leave this model out."""
    solution.model.write_binary(work)
    features = {shot.name: (shot.indexed, shot.camera.size) for shot in shots}
    try:
        build_model(read_views({path.name: path for path in work.iterdir()}), features)
    except InputError as error:
        return str(error)
    return None
