"""Models as COLMAP itself writes them, through to a query's pose."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipos.building.files import list_folder
from ipos.errors import InputError
from ipos.pose.build import build_poses
from ipos.pose.colmap import CAMERA_MODELS, read_views
from ipos.pose.locator import estimate_pose
from ipos.pose.model import PoseIndex
from ipos.pose.names import pair_names

pycolmap = pytest.importorskip("pycolmap")

PLACE = "Floor 1/Kitchen"
QUERY = f"{PLACE}/query_1.jpg"
QUARTER_TURN = np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def write_model(folder, cameras, poses, form="binary"):
    """`poses` are camera to world, by image name; `cameras` has one for each."""
    model = pycolmap.Reconstruction()
    for number, (camera, (name, pose)) in enumerate(zip(cameras, poses.items(), strict=True), 1):
        camera.camera_id = number
        model.add_camera_with_trivial_rig(camera)
        image = pycolmap.Image(name, np.ones((number - 1, 2)), camera_id=number, image_id=number)
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(pose[:3]).inverse())
    folder.mkdir(parents=True, exist_ok=True)
    getattr(model, f"write_{form}")(folder)
    return {path.name: path for path in folder.iterdir()}


def write_kitchen(rendered, folder, form="binary", turns=(0,) * 8, change=lambda pose: pose):
    """At 12 megapixels, with each photo stored `turns` quarter turns from upright."""
    sizes = [(3024, 4032) if turn % 2 else (4032, 3024) for turn in turns]
    focal = rendered.camera.focal * 4032 / 640
    cameras = [pycolmap.Camera.create_from_model_name(0, "SIMPLE_RADIAL", focal, *size) for size in sizes]
    poses = {
        name.replace(PLACE, "images"): change(rendered.sample.poses[name])
        @ np.linalg.matrix_power(QUARTER_TURN, turn)
        for name, turn in zip(rendered.names(PLACE), turns, strict=True)
    }
    return write_model(folder, cameras, poses, form)


def build(rendered, tmp_path, photos=None):
    files = list_folder(tmp_path / "building")
    return build_poses(files, photos or rendered.features(PLACE), tmp_path / "poses")


def query(rendered, tmp_path):
    return estimate_pose(PoseIndex.load(tmp_path / "poses"), PLACE, *rendered.load(QUERY))


@pytest.mark.parametrize("form", ["binary", "text"])
@pytest.mark.parametrize("model", CAMERA_MODELS.values(), ids=lambda model: model.name)
def test_rays_agree_with_colmap(tmp_path, rendered, model, form):
    camera = pycolmap.Camera.create_from_model_name(0, model.name, 900, 1200, 800)
    camera.params = camera.params * np.linspace(1, 1.02, len(camera.params))
    distortion = [-0.08, 0.02, 0.003, -0.002, 0.004, 0.01, -0.003, 0.002][: model.coefficients]
    camera.params = [*camera.params[: model.focal_lengths + 2], *distortion]
    pose = rendered.sample.poses[QUERY]
    view = read_views(write_model(tmp_path, [camera], {"é b.jpg": pose}, form))["é b.jpg"]
    pixels = np.random.default_rng(0).uniform(0, (1200, 800), (50, 2))
    np.testing.assert_allclose(view.camera.normalised(pixels - 0.5), camera.cam_from_img(pixels), atol=1e-5)
    np.testing.assert_allclose(np.column_stack([view.rotation, view.position]), pose[:3], atol=1e-6)


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_a_text_model_may_have_any_line_ends(tmp_path, rendered, ending):
    files = write_kitchen(rendered, tmp_path, "text")
    for path in files.values():
        path.write_bytes(path.read_bytes().replace(b"\n", ending))
    assert len(read_views(files)) == 8


@pytest.mark.parametrize(
    ("folder", "form", "turns"),
    [
        ("sparse", "binary", [0] * 8),
        ("sparse/0", "text", [0] * 8),
        ("sparse", "binary", [2] * 8),
        ("sparse", "binary", [3] * 8),
        ("Sparse/0", "binary", [0, 1, 2, 3] * 2),
    ],
)
def test_a_model_of_the_full_size_stored_pixels_gives_poses(tmp_path, rendered, folder, form, turns):
    write_kitchen(rendered, tmp_path / "building" / PLACE / folder, form, turns)
    assert build(rendered, tmp_path) == ([PLACE], [])
    rendered.assert_close(query(rendered, tmp_path), QUERY)


def test_a_model_in_map_coordinates_keeps_its_precision(tmp_path, rendered):
    offset = np.zeros((4, 4))
    offset[:3, 3] = 460_000, 5_200_000, 400
    write_kitchen(rendered, tmp_path / "building" / PLACE / "sparse", change=lambda pose: pose + offset)
    build(rendered, tmp_path)
    pose = query(rendered, tmp_path)
    rendered.assert_close(pose.model_copy(update={"position": pose.position - offset[:3, 3]}), QUERY)


def test_further_fragments_are_reported_and_blank_photos_passed_over(tmp_path, rendered):
    for fragment in "01":
        write_kitchen(rendered, tmp_path / "building" / PLACE / "sparse" / fragment)
    photos = rendered.features(PLACE)
    sift, size = photos[f"{PLACE}/map_5.jpg"]
    photos[f"{PLACE}/map_5.jpg"] = (
        replace(sift, points=sift.points[:0], descriptors=sift.descriptors[:0]),
        size,
    )
    places, [problem] = build(rendered, tmp_path, photos)
    assert (places, problem.file) == ([PLACE], f"{PLACE}/sparse/1")


@pytest.mark.parametrize(
    "change",
    [np.linalg.inv, lambda pose: pose @ np.diag([1, -1, -1, 1]), lambda pose: np.eye(4)],
    ids=["world to camera", "OpenGL axes", "all the same"],
)
def test_wrong_poses_are_a_problem_and_give_no_pose(tmp_path, rendered, change):
    write_kitchen(rendered, tmp_path / "building" / PLACE / "sparse", change=change)
    places, [problem] = build(rendered, tmp_path)
    assert places == []
    assert "contradict" in problem.cause
    assert query(rendered, tmp_path) is None


@pytest.mark.parametrize(
    ("form", "file", "damage", "cause"),
    [
        ("binary", "images.bin", lambda data: data[:-5], "images.bin: entry 8 is cut short"),
        ("binary", "cameras.bin", lambda data: b"", "cameras.bin: entry 1"),
        ("text", "cameras.txt", lambda data: b"", "camera 1, which the model lacks"),
        ("text", "cameras.txt", lambda data: data.replace(b"SIMPLE_RADIAL", b"FOV"), "FOV is not one of"),
        ("text", "cameras.txt", lambda data: data.replace(b" 3024 ", b" 2268 "), "not the shape"),
        ("text", "images.txt", lambda data: data.replace(b"map_", b"other_"), "fewer than two"),
        ("text", "images.txt", lambda data: data.replace(b"\n\n", b"\n"), "a line of observations"),
    ],
)
def test_a_broken_model_is_a_problem(tmp_path, rendered, form, file, damage, cause):
    path = write_kitchen(rendered, tmp_path / "building" / PLACE / "sparse", form)[file]
    path.write_bytes(damage(path.read_bytes()))
    places, [problem] = build(rendered, tmp_path)
    assert (places, problem.file) == ([], f"{PLACE}/sparse")
    assert cause in problem.cause


@pytest.mark.parametrize("form", ["binary", "text"])
@given(data=st.data())
def test_any_damage_gives_finite_views_or_a_message(tmp_path_factory, rendered, form, data):
    files = write_kitchen(rendered, tmp_path_factory.mktemp("sparse"), form)
    path = data.draw(st.sampled_from([files[name] for name in sorted(files) if name[0] in "ci"]))
    content, noise = path.read_bytes(), data.draw(st.binary(min_size=1, max_size=9))
    start = data.draw(st.integers(0, len(content)))
    path.write_bytes(content[:start] + noise + content[start + len(noise) :])
    try:
        views = read_views(files)
    except InputError as error:
        assert "camera" in str(error) or "image" in str(error)
    else:
        assert all(np.isfinite([*view.position, view.camera.focal]).all() for view in views.values())


@pytest.mark.parametrize(
    ("names", "meant"),
    [
        (["images\\CAFÉ.jpg", "other.jpg"], "images\\CAFÉ.jpg"),
        (["Hall/café.jpg", "Kitchen/café.jpg"], "Kitchen/café.jpg"),
        (["café.png", "cafe\u0301.heic"], "cafe\u0301.heic"),
        (["left/café.jpg", "right/café.jpg"], None),
    ],
)
def test_names_from_other_tools_find_their_photo(names, meant):
    assert pair_names(["Floor 1/Kitchen/café.HEIC"], names).get("Floor 1/Kitchen/café.HEIC") == meant
