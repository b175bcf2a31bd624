"""A few changed photos keep the vocabularies; many, in one step or in several, do not."""

import shutil

import numpy as np

import ipos
from ipos.index import FUSED
from ipos.photos.fused.index import FusedIndex
from ipos.reports import rehearsal
from ipos.reports.findings import FINDINGS, Findings


def test_small_changes_patch_the_index_until_they_add_up(sample, sample_index, tmp_path, monkeypatch):
    monkeypatch.setattr("ipos.mapping.patching.MIN_PHOTOS", 10)
    folder, out = (
        shutil.copytree(sample.map, tmp_path / "map"),
        shutil.copytree(sample_index, tmp_path / "out"),
    )
    axes = FusedIndex.load(sample_index / FUSED).vocabularies.sift_axes
    office = sorted(sample.unmapped.rglob("*.jpg"))

    def keeps_its_vocabularies():
        ipos.index_folder(folder, out, variants=False)
        return (FusedIndex.load(out / FUSED).vocabularies.sift_axes == axes).all()

    (folder / "Annex").mkdir()  # It sorts first, so every other photo moves to another row.
    for photo in office[:3]:
        shutil.copy(photo, folder / "Annex")
    assert keeps_its_vocabularies()
    kitchen = sample.queries / "Floor 1/Kitchen/query_1.jpg"
    assert [ipos.locate(ipos.Index.open(out), [photo]).place for photo in (office[0], kitchen)] == [
        "Annex",
        "Floor 1/Kitchen",
    ]

    for photo in sorted((folder / "Floor 2/Library").iterdir())[:3]:
        photo.unlink()
    assert not keeps_its_vocabularies()


def test_a_relabelled_map_is_patched_and_rehearsed_only_where_it_changed(
    sample, sample_index, tmp_path, monkeypatch
):
    folder, out = (
        shutil.copytree(sample.map, tmp_path / "map"),
        shutil.copytree(sample_index, tmp_path / "out"),
    )
    tried, observe = [], rehearsal.observe_map_photo
    monkeypatch.setattr(rehearsal, "observe_map_photo", lambda n, *rest: tried.append(n) or observe(n, *rest))
    (folder / "building.yaml").unlink()

    def rebuilt():
        tried.clear()
        places = ipos.index_folder(folder, out, variants=False).places
        return places, Findings.load(out / FINDINGS)

    before = Findings.load(out / FINDINGS)
    (folder / "Floor 1/Corridor").rename(folder / "Wing")  # It sorted first, and now sorts last.
    places, findings = rebuilt()
    assert tried == [] and places[-1] == "Wing"
    assert [each.likely for each in findings.photos] == [each.likely for each in np.roll(before.photos, -8)]
    assert {each.named - each.place for each in findings.photos if each.named is not None} == {0}
    axes = (FusedIndex.load(each / FUSED).vocabularies.sift_axes for each in (out, sample_index))
    assert np.array_equal(*axes)

    shutil.copy(sample.queries / "Floor 1/Kitchen/query_1.jpg", folder / "Floor 1/Lobby/stray.jpg")
    places, findings = rebuilt()
    assert [places[stray.shows] for stray in findings.strays] == ["Floor 1/Kitchen"]
    assert 0 < len(tried) < len(findings.photos) / 2
