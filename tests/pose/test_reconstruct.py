import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from ipos.answers import Pose
from ipos.cli.main import main
from ipos.errors import InputError
from ipos.pose.colmap import read_views
from ipos.pose.known import read_intrinsics, read_poses
from ipos.sample.camera import pose_at
from ipos.sample.rooms import Room
from tests.photographed import MAPPED

pycolmap = pytest.importorskip("pycolmap")

PLACE = "Floor 1/Kitchen"
IDENTITY = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1"


def ipos(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write_poses(path, poses):
    path.write_text("".join(f"{name} {' '.join(map(str, pose.ravel()))}\n" for name, pose in poses.items()))
    return path


def walk(folder, seed, prefix, count, step=0.2):
    """Photos from a sideways walk through a room; returns their positions by name."""
    room = Room(prefix, MAPPED[PLACE], np.random.default_rng(seed))
    folder.mkdir(exist_ok=True)
    positions = {}
    for n in range(count):
        name = f"{prefix}{n}.jpg"
        positions[name] = np.array([8 + step * n, 3 + step * np.sin(n), 1.4])
        Image.fromarray(room.photograph(pose_at(positions[name], 25 - 5 * n, -5))).save(folder / name)
    return positions


@pytest.mark.parametrize("calibrated", [True, False])
def test_known_poses_reach_the_answer(tmp_path, rendered, calibrated):
    place = rendered.copy(PLACE, tmp_path / "building")
    np.savetxt(tmp_path / "K.txt", rendered.sample.intrinsics)
    options = ["--poses", write_poses(tmp_path / "poses.txt", rendered.sample.poses)]
    options += ["--intrinsics", tmp_path / "K.txt"] * calibrated
    (place / "extra.jpg").write_bytes((place / "map_1.jpg").read_bytes())
    result = ipos("reconstruct", place, *options)
    assert "Left out extra.jpg: no pose" in result.output
    assert "with 8 of 8 photos" in result.output
    assert pycolmap.Reconstruction(place / "sparse").num_points3D() > 200
    assert "--force" in ipos("reconstruct", place, *options).output

    assert ipos("index", tmp_path / "building", "--out", tmp_path / "index").exit_code == 0
    query = f"{PLACE}/query_1.jpg"
    answer = json.loads(ipos("locate", tmp_path / "index", rendered.sample.queries / query, "--json").stdout)
    rendered.assert_close(Pose(**answer["pose"]), query)


def test_poses_in_another_convention_are_doubtful_and_not_written(tmp_path, rendered):
    place = rendered.copy(PLACE, tmp_path)
    inverted = {name: np.linalg.inv(pose) for name, pose in rendered.sample.poses.items()}
    result = ipos("reconstruct", place, "--poses", write_poses(tmp_path / "poses.txt", inverted))
    assert result.exit_code == 1
    assert "Doubtful: the poses contradict the photos" in result.output
    assert not (place / "sparse").exists()


def test_structure_from_motion_writes_the_largest_fragment(tmp_path):
    positions = walk(tmp_path, 0, "a", 7)
    walk(tmp_path, 1, "b", 5)
    (tmp_path / "c.jpg").write_bytes(b"")
    output = ipos("reconstruct", tmp_path).output
    assert "Left out c.jpg: the file is empty" in output
    assert "Fragment 2: 5 photos (b0.jpg to b4.jpg)" in output
    assert "with 7 of 12 photos" in output
    views = read_views({path.name: path for path in (tmp_path / "sparse").iterdir()})
    found, truth = np.array([views[name].position for name in positions]), np.array([*positions.values()])
    np.testing.assert_allclose(pycolmap.estimate_sim3d(found, truth) * found, truth, atol=0.02)


@pytest.mark.parametrize(("bent", "doubtful"), [(1, False), (4, True)])
def test_cameras_that_the_solvers_dispute_are_not_written(tmp_path, monkeypatch, bent, doubtful):
    def bend(*arguments, **options):
        models = solve(*arguments, **options)
        for model in models.values():
            for image in (model.find_image_with_name(f"a{n}.jpg") for n in range(bent)):
                turn = pycolmap.Rigid3d(pycolmap.Rotation3d(np.array([0, 0.2, 0])), np.zeros(3))
                image.frame.rig_from_world = turn * image.cam_from_world()
        return models

    solve = pycolmap.incremental_mapping
    monkeypatch.setattr(pycolmap, "incremental_mapping", bend)
    names = list(walk(tmp_path, 0, "a", 10))
    assert ("Doubtful: two solvers agree on only 6" in ipos("reconstruct", tmp_path).output) == doubtful
    written = pycolmap.Reconstruction(tmp_path / "sparse")
    assert sorted(image.name for image in written.images.values()) == names[bent:]


def test_turning_on_the_spot_gives_no_model(tmp_path):
    walk(tmp_path, 0, "a", 5, step=0)
    result = ipos("reconstruct", tmp_path)
    assert result.exit_code == 1
    assert "step sideways" in result.output


def test_a_building_or_another_cameras_intrinsics_get_a_message(tmp_path, rendered):
    assert "name a place's folder" in ipos("reconstruct", rendered.sample.map).output
    np.savetxt(tmp_path / "K.txt", rendered.sample.intrinsics * [[2], [2], [1]])
    output = ipos("reconstruct", rendered.sample.map / PLACE, "--intrinsics", tmp_path / "K.txt").output
    assert "another size or orientation" in output


@pytest.mark.parametrize(
    ("separator", "mark"), [(" ", "."), (" ", ","), ("\t", ","), (",", "."), (", ", "."), (";", ",")]
)
def test_poses_and_intrinsics_as_people_save_them(tmp_path, separator, mark):
    def saved(*rows):
        lines = [separator.join(str(cell).replace(".5", f"{mark}5") for cell in row) for row in rows]
        top = ["\ufeff# note", "Lounge, 2024-05-01 10:30", "", f"name{separator}m00{separator}m01", separator]
        (tmp_path / "known.txt").write_bytes("\r\n".join(top + lines).encode())
        return tmp_path / "known.txt"

    pose = np.eye(4, dtype=object)
    pose[0, 3] = -2.5
    poses = read_poses(saved(["my café/1.jpg", *pose.ravel()], ['"2.jpg"', *pose.ravel(), ""]))
    assert list(poses) == ["my café/1.jpg", "2.jpg"]
    assert all(found.tolist() == pose.tolist() for found in poses.values())
    matrix = [[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]]
    assert read_intrinsics(saved(*matrix)).tolist() == matrix
    (tmp_path / "K.json").write_text(json.dumps(matrix))
    assert read_intrinsics(tmp_path / "K.json").tolist() == matrix


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_poses, "a.jpg 1 2 3", "line 1: expected a photo's name and 16 numbers"),
        (read_poses, f"a.jpg {IDENTITY}\na.jpg {IDENTITY}", "line 2: a.jpg is listed twice"),
        (read_poses, IDENTITY, "line 1: expected a photo's name"),
        (read_poses, "a.jpg " + IDENTITY.replace("1", "nan"), "NaN"),
        (read_poses, "a.jpg 1 0 0 0 0 1 0 0 0 0 1 0 4 5 6 1", "row by row"),
        (read_poses, "a.jpg -" + IDENTITY, "expected a rotation"),
        (read_intrinsics, "500 0 0\n0 500 0\n320 240 1", "fx 0 cx"),
        (read_intrinsics, "", "three rows"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, read, text, cause):
    (tmp_path / "known.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "known.txt")
