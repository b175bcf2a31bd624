"""A map that has hardly changed is updated from the last index."""

import numpy as np
import pytest

from ipos.building.files import list_folder, place_of
from ipos.photos.decode import decode
from ipos.photos.fused.build import build_fused, update_fused
from ipos.photos.fused.describe import describe
from ipos.photos.fused.detail import compare_detail


@pytest.fixture(scope="module")
def mapped(sample):
    files = {name: path for name, path in list_folder(sample.map).items() if name.endswith(".jpg")}
    files = dict(list(files.items())[:24])
    places = np.unique([place_of(name) for name in files], return_inverse=True)[1]
    return [describe(decode(path.read_bytes())) for path in files.values()], places


def test_no_change_gives_the_same_index(mapped):
    photos, places = mapped
    before = build_fused(photos, places)
    after = update_fused(before, np.arange(len(places)), [], places)
    assert after.checksum == before.checksum
    assert set(after.lists.features.ravel()) <= set(before.lists.features.ravel())
    assert len(np.unique(after.lists.features)) > 0.99 * len(np.unique(before.lists.features))


def test_added_and_kept_photos_are_found_and_a_removed_one_is_gone(mapped):
    photos, places = mapped
    before = build_fused(photos[:-2], places[:-2])
    rows = np.array([*range(1, len(photos) - 2), -1, -1])
    after = update_fused(before, rows, [None] * (len(rows) - 2) + photos[-2:], places[1:])
    assert len(after.photos) == len(photos) - 1
    for number, photo in enumerate(photos[1:]):
        details = compare_detail(after.vocabularies.keypoints(photo.sift), after)
        matches = next(iter(details.values())).matches
        assert (next(iter(details)), max(matches, key=lambda n: len(matches[n]))) == (
            places[number + 1],
            number,
        )
