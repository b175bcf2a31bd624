"""Footage as phones, browsers and 360° cameras hand it over."""

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import ipos
from ipos.building.photos import PhotoTable
from ipos.index import STANDPOINTS
from ipos.mapping.catalogue import Catalogue
from ipos.mapping.folder import read_sources
from ipos.mapping.parts import Job
from ipos.mapping.records import write_record
from ipos.photos import video
from ipos.photos.sphere import is_sphere
from ipos.sample.camera import intrinsics, pose_at
from ipos.sample.world import World

WORLD = World(2)


def view(x, heading=90, size=(480, 360)):
    return WORLD.view(np.array([x, 1, 0]), heading, size=size)


def sphere(x, width=1600):
    """An equirectangular picture whose centre faces east, from the six faces of a cube."""
    across, down = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(width // 2) + 0.5) / width)
    heading, dip = 2 * np.pi * across - np.pi / 2, 2 * np.pi * down - np.pi / 2
    rays = np.dstack([np.sin(heading) * np.cos(dip), np.cos(heading) * np.cos(dip), -np.sin(dip)])
    whole, size = np.zeros((*across.shape, 3), np.uint8), (width // 3,) * 2
    for angles in [(0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, -90)]:
        pose = pose_at(np.array([x, 1, 1.45]), *angles)
        local = rays @ pose[:3, :3]
        own = local[..., 2] >= abs(local).max(axis=2)
        pixels = (local / local[..., 2:].clip(0.1) @ intrinsics(size, 15)[:2].T).astype(np.float32)
        whole[own] = cv2.remap(WORLD.photograph(pose, size, 15), pixels, None, cv2.INTER_LINEAR)[own]
    return whole


def film(path, images, codec="libx264", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, 4)
        stream.height, stream.width, stream.bit_rate = *images[0].shape[:2], 4_000_000
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")))
        container.mux(stream.encode())
    return path


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def index(folder):
    ipos.index_folder(folder / "map", folder / "index", variants=False)
    return ipos.Index.open(folder / "index")


@pytest.fixture(scope="module")
def stroll():
    return [view(x) for x in np.arange(5.5, 7.5, 0.25)]


def test_a_browser_video_needs_no_duration(tmp_path, stroll):
    path = film(tmp_path / "map/Corridor/walk.webm", stroll, "libvpx", live="1")
    assert video.duration(path) == 0
    assert index(tmp_path).manifest.photos == 3


def test_a_phone_export_counts_each_picture_once_and_quietly(tmp_path, stroll):
    place = tmp_path / "map/Corridor"
    save(place / "IMG_1.JPG", stroll[0])
    save(place / "IMG_2.avif", stroll[-1])
    film(place / "img_1.mov", stroll)
    for name in ["IMG_1.AAE", "IMG_1.JPG.json", "IMG_1.JPG.supplemental-metad.json", "IMG_1.JPG(1).json"]:
        (place / name).write_text("{}")
    manifest = index(tmp_path).manifest
    assert (manifest.photos, manifest.problems) == (2, [])


def test_a_plan_is_left_out_and_any_other_lone_picture_is_named(tmp_path, stroll):
    plan = np.full((900, 1200, 3), 255, np.uint8)
    for x in range(100, 1000, 200):
        cv2.rectangle(plan, (x, 100), (x + 200, 500), (0, 0, 0), 4)
    save(tmp_path / "map/plans/floor1.png", plan)
    save(tmp_path / "map/logos/ours.png", stroll[0])
    save(tmp_path / "map/Corridor/a.jpg", stroll[-1])
    (tmp_path / "map/budget.csv").write_text("item,cost")
    manifest = index(tmp_path).manifest
    assert manifest.places == ["Corridor", "logos"]
    assert {each.file for each in manifest.problems} == {"plans/floor1.png", "logos/ours.png", "budget.csv"}


def test_a_360_photo_gives_a_view_and_a_heading_every_way(tmp_path):
    save(tmp_path / "map/Corridor/round.jpg", sphere(7, 2400))
    (tmp_path / "map/photos.csv").write_text("photo,heading\nround.jpg,90")
    built = index(tmp_path)
    headings = built.part(STANDPOINTS, PhotoTable.load).headings % 360
    assert sorted(headings) == list(range(0, 360, 45))
    answer = ipos.locate(built, [cv2.imencode(".jpg", view(7.2, 300)[..., ::-1])[1].tobytes()])
    assert answer.heading == pytest.approx(300, abs=15)


def test_one_pass_with_a_360_camera_maps_both_directions(tmp_path):
    dark = np.random.default_rng(0).integers(0, 9, (640, 1280, 1), np.uint8).repeat(3, 2)  # It fades in.
    film(tmp_path / "map/Corridor/walk.mp4", [dark, *(sphere(x, 1280) for x in np.arange(6, 8, 0.25))])
    walks = index(tmp_path).walks
    assert walks.both_ways.all() and walks.along[-1] == pytest.approx(1.75, abs=0.5)
    assert set(np.round(walks.photo_headings / 10) * 10 % 360) == {0, 90, 180, 270}


@pytest.mark.parametrize("heading", [0, 90, 200])
def test_a_wide_flat_photo_is_not_taken_for_360(heading):
    assert not is_sphere(view(7, heading, (640, 320))[..., 1])


def test_a_sideways_video_is_stood_upright(tmp_path, stroll):
    film(tmp_path / "map/Corridor/walk.mp4", [np.rot90(image) for image in stroll])
    assert index(tmp_path).part(STANDPOINTS, PhotoTable.load).sizes[0].tolist() == [640, 480]


def test_a_3d_model_sees_a_sideways_photo_as_it_lies_in_its_file(sample, tmp_path):
    upright = np.asarray(Image.open(sample.map / "Floor 1/Lobby/map_1.jpg"))
    files = {"Lobby/a.png": tmp_path / "a.png", "Lobby/b.png": tmp_path / "b.png"}
    for turn, (name, path) in enumerate(files.items()):
        save(path, np.rot90(upright, turn))
        write_record(name, path, path.with_suffix(""))
    records = {name: path.with_suffix("") for name, path in files.items()}
    catalogue = Catalogue(Job("poses", read_sources("b", files), records, None, tmp_path))
    (first, _), (second, size) = catalogue.sifts_by_name().values()
    assert size == (480, 640) and catalogue.photos[1].facts.size == (640, 480)
    assert second.points == pytest.approx(np.column_stack([first.points[:, 1], 639 - first.points[:, 0]]))
