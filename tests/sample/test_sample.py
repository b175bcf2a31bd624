import csv

import cv2
import numpy as np
import pytest

from ipos.photos.decode import decode


def test_headings_are_clockwise_from_north(sample):
    with (sample.map / "photos.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(list(sample.map.rglob("*.jpg"))) == 48
    for row in rows:
        pose, heading = sample.poses[row["photo"]], np.radians(float(row["heading"]))
        assert pose[:2, 2] @ [np.sin(heading), np.cos(heading)] > 0.99
        assert [float(row["x"]), float(row["y"])] == pytest.approx(pose[:2, 3], abs=0.01)


def test_matches_triangulate_onto_the_room_from_the_stated_poses(sample):
    names = ["Floor 1/Lobby/map_1.jpg", "Floor 1/Lobby/query_1.jpg"]
    photos = [decode(path.read_bytes()) for path in (sample.map / names[0], sample.queries / names[1])]
    assert photos[0].focal == pytest.approx(sample.intrinsics[0, 0])
    (points, descriptors), (other_points, other_descriptors) = (
        cv2.SIFT_create().detectAndCompute(photo.grey, None) for photo in photos
    )
    pairs = cv2.BFMatcher().knnMatch(descriptors, other_descriptors, k=2)
    matches = [best for best, second in pairs if best.distance < 0.6 * second.distance]
    seen = np.array([[points[each.queryIdx].pt, other_points[each.trainIdx].pt] for each in matches])
    cameras = [sample.intrinsics @ np.linalg.inv(sample.poses[name])[:3] for name in names]
    world = cv2.triangulatePoints(*cameras, seen[:, 0].T, seen[:, 1].T)
    again = cameras[0] @ world
    assert len(matches) > 50
    assert np.median(np.linalg.norm(again[:2] / again[2] - seen[:, 0].T, axis=0)) < 0.3  # pixels
    assert 2.5 < np.median(world[1] / world[3]) < 3.1  # The north wall is at 3 m, with furniture before it.
