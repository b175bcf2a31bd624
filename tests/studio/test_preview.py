"""The index that follows the folder."""

import time

import pytest

from ipos.light.simulation import Scene, write_room
from ipos.photos import video
from tests.mapping.test_footage import film, view


@pytest.fixture
def preview(client):
    return client.application.extensions["studio"].preview


def test_a_video_is_read_once_for_its_timeline_and_its_map(folder, tmp_path, monkeypatch, client, preview):
    read, looks = [], video.looks
    monkeypatch.setattr(video, "looks", lambda path: read.append(path.name) or looks(path))
    film(tmp_path / "Hall/walk.mp4", [view(5.5 + step / 4) for step in range(8)])
    (tmp_path / "Hall").rename(folder.root / "Hall")
    assert preview.index().manifest.places == ["Hall"]
    assert len(client.get("/walk/film?video=Hall/walk.mp4").json["film"]["seconds"]) == 8
    assert read == ["walk.mp4"]


def test_the_map_comes_back_once_the_folder_can_be_listed_again(folder, tmp_path, preview):
    write_room(Scene.with_grid(size=(4, 4), leds=(2, 2)), tmp_path / "vlc/lab")
    (tmp_path / "vlc").rename(folder.root / "vlc")
    assert preview.index().manifest.rooms == ["lab"]
    (folder.root / "drive").symlink_to(tmp_path / "unplugged")
    while not preview.last.fault:
        time.sleep(0.02)
    (folder.root / "drive").unlink()
    assert preview.index().manifest.rooms == ["lab"]
