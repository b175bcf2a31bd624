import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipos import arrays
from ipos.photos.decode import Photo, decode, resized
from ipos.photos.fused.describe import quick_sift
from ipos.photos.sift import extract_sift
from ipos.pose.build import build_model
from ipos.pose.cameras import View, quaternion_of, rotation_of
from ipos.pose.known import calibrated_camera, read_intrinsics, read_poses
from ipos.pose.locator import estimate_pose
from ipos.pose.model import PoseIndex
from ipos.pose.triangulate import Rays, triangulate
from ipos.sample.camera import Face, photograph, pose_at

PLACE = "Floor 1/Kitchen"
QUERY = f"{PLACE}/query_2.jpg"


@pytest.fixture(scope="module")
def poses(rendered):
    return PoseIndex({PLACE: build_model(rendered.views(PLACE), rendered.features(PLACE))})


def estimate(poses, rgb, focal=None, camera=None):
    photo = Photo(resized(np.ascontiguousarray(rgb)), focal=focal)
    return estimate_pose(poses, PLACE, photo, extract_sift(photo.grey), camera)


def test_the_mappers_camera_calibrated_or_not(rendered, poses):
    for name in rendered.names(PLACE, "query"):
        rgb = rendered.load(name)[0].rgb
        rendered.assert_close(estimate(poses, rgb), name)
        rendered.assert_close(estimate(poses, rgb, camera=rendered.camera), name)


@pytest.mark.parametrize(
    ("width", "height", "exif_focal"),
    [(600, 450, None), (640, 360, None), (360, 480, None), (400, 300, None), (400, 300, 500)],
    ids=["a slightly longer lens", "16:9", "portrait", "zoomed", "cropped after its EXIF was written"],
)
def test_another_camera(rendered, poses, width, height, exif_focal):
    left, top = (640 - width) // 2, (480 - height) // 2
    rgb = rendered.load(QUERY)[0].rgb[top : top + height, left : left + width]
    rendered.assert_close(estimate(poses, rgb, exif_focal), QUERY)


def test_other_rooms_and_blank_photos_get_no_pose(rendered, poses):
    for name in rendered.names("Floor 1/Lobby", "query") + rendered.names("Floor 2/Library", "query"):
        assert estimate_pose(poses, PLACE, *rendered.load(name)) is None
    assert estimate(poses, np.zeros((480, 640, 3), np.uint8)) is None
    assert estimate_pose(poses, "Floor 1/Lobby", *rendered.load(QUERY)) is None


def test_a_flat_wall_seen_square_on_needs_the_focal_length(rendered):
    """Stepping back and zooming in give the same picture of it."""
    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (60, 120, 3), np.uint8), (1200, 600))
    wall = [Face(np.array([-4.0, 3, 2]), np.array([8.0, 0, 0]), np.array([0, 0, -4.0]), texture)]
    standpoints = {str(x): pose_at(np.array([x, 0, 0]), 0, 0) for x in (-0.6, 0, 0.6)}
    views = {name: View(rendered.camera, pose[:3, :3], pose[:3, 3]) for name, pose in standpoints.items()}
    photos = {name: Photo(photograph(wall, pose)) for name, pose in standpoints.items()}
    model = build_model(
        views, {name: (extract_sift(photo.grey), photo.size) for name, photo in photos.items()}
    )
    rgb = photograph(wall, pose_at(np.array([0.2, 0.3, 0]), 0, 0))
    assert estimate(PoseIndex({PLACE: model}), rgb) is None
    pose = estimate(PoseIndex({PLACE: model}), rgb, camera=rendered.camera)
    assert pose.position == pytest.approx((0.2, 0.3, 0), abs=0.02)


def test_a_point_has_the_mean_of_its_descriptors(rendered):
    features = rendered.features(PLACE)
    views = dict(list(rendered.views(PLACE).items())[:2])
    model = build_model(views, features)
    first, second = (features[name][0].descriptors.astype(int) for name in views)
    assert (model.visibility == 2).all()
    for mean in model.descriptors[:20].astype(int):
        nearest = first[np.argsort(np.abs(first - mean).sum(axis=1))[:5]]
        assert min(np.abs(2 * mean - row - second).max(axis=1).min() for row in nearest) <= 1


@given(st.integers(0, 2**32 - 1))
def test_triangulation_recovers_points_despite_a_wrong_match(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform((-1, -1, 3), (1, 1, 5), (20, 3))
    origins = np.column_stack([np.linspace(-1, 1, 6), rng.uniform(-0.2, 0.2, (6, 2))])
    offsets = points - origins[:, None]
    offsets[5, 0] += (0, 0.3, 0)
    rays = [
        Rays(o, d / np.linalg.norm(d, axis=1, keepdims=True)) for o, d in zip(origins, offsets, strict=True)
    ]
    same = np.column_stack([np.arange(20)] * 2)
    found, point_of = triangulate(rays, {(i, i + 1): same for i in range(5)})
    np.testing.assert_allclose(found, points, atol=0.01)
    assert np.flatnonzero(point_of < 0).tolist() == [100]


@given(st.tuples(*[st.floats(-3.2, 3.2)] * 3))
def test_quaternions_round_trip(vector):
    rotation = cv2.Rodrigues(np.array(vector))[0]
    np.testing.assert_allclose(rotation_of(quaternion_of(rotation)), rotation, atol=1e-4)


def test_a_real_room_meets_the_targets(datasets):
    """The first third of the lounge, with the intrinsics unknown at query time."""
    folder = datasets / "photos/lounge"
    truth = dict(list(read_poses(folder / "poses.txt").items())[:90])
    camera = calibrated_camera(read_intrinsics(folder / "K.txt"), (540, 360))
    photos = {name: decode((folder / name).read_bytes()) for name in truth}
    features = {name: (quick_sift(photo), photo.size) for name, photo in photos.items()}
    views = {name: View(camera, pose[:3, :3], pose[:3, 3]) for name, pose in truth.items() if "map" in name}
    poses = PoseIndex({PLACE: build_model(views, features)})
    found = {
        name: estimate_pose(poses, PLACE, photos[name], features[name][0]) for name in truth.keys() - views
    }
    metres = [np.linalg.norm(pose.position - truth[name][:3, 3]) for name, pose in found.items() if pose]
    assert len(metres) >= 0.9 * len(found)
    assert np.median(metres) < 0.05
    assert max(metres) < 1


def test_a_saved_index_of_either_format_gives_the_same_pose(poses, rendered, tmp_path):
    model = poses.models[PLACE]
    named = {name: getattr(model, name) for name in ("points", "descriptors", "starts", "sightings")}
    format_1 = {f"{PLACE}/{name}": array for name, array in (named | vars(model.gallery)).items()}
    arrays.save(tmp_path / "1", format_1, {PLACE: vars(model.camera)})
    poses.save(tmp_path / "2")
    query = rendered.load(f"{PLACE}/query_1.jpg")
    expected = estimate_pose(poses, PLACE, *query)
    assert expected is not None
    assert [estimate_pose(PoseIndex.load(tmp_path / name), PLACE, *query) for name in "12"] == [expected] * 2
