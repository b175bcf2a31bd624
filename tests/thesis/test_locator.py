"""Algorithm 12 and chapter 8 on made-up features, and every variant on the rendered building."""

import click
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from ipos.cli.thesis_options import build_options, query_options
from ipos.errors import InputError
from ipos.photos.decode import Photo, decode
from ipos.photos.sift import Sift, extract_sift
from ipos.photos.thesis.appearance import appearance
from ipos.photos.thesis.bow import BowIndex, build_bow
from ipos.photos.thesis.descriptors import LAYOUTS
from ipos.photos.thesis.inverted import WEIGHTINGS
from ipos.photos.thesis.locator import METHODS, RULES, Decision, decide, locate
from ipos.photos.thesis.options import CHOICES, BowOptions, QueryOptions
from ipos.photos.thesis.tracks import REDUCTIONS, find_tracks
from ipos.photos.thesis.verify import VERIFIERS

BLANK = Photo(np.zeros((480, 640, 3), np.uint8))
POOL = np.random.default_rng(0).integers(0, 100, (400, 128), np.uint8)  # all far apart
SPOTS = np.random.default_rng(0).uniform(0, 480, (400, 2)).astype(np.float32)


def sift_of(descriptors, points):
    return Sift(points, np.zeros(len(points)), np.ones(len(points)), descriptors)


def showing(*things):
    return sift_of(POOL[list(things)], SPOTS[list(things)])


def along_a_line(*positions):
    descriptors = np.zeros((len(positions), 128), np.uint8)
    descriptors[:, 40] = positions
    return sift_of(descriptors, SPOTS[: len(positions)])


@pytest.fixture
def build(tmp_path):
    def build(sifts, places, appearances=None, **options):
        build_bow(sifts, np.array(places), tmp_path / "bow", BowOptions(**options), appearances)
        return BowIndex.load(tmp_path / "bow")

    return build


def answer(bow, sift, method, **options):
    return decide(BLANK, sift, bow, method, QueryOptions(**options))


def test_the_top_photos_answer_unverified_only_if_they_agree(build):
    bow = build(
        [showing(0, 1), showing(0, 1, 2), showing(0, 1, 3), showing(0, 4, 5, 6)], [0, 0, 0, 1], words=99
    )
    assert answer(bow, showing(0, 1), "bow-f") == Decision(0, voted=True)
    assert answer(bow, showing(0, 1), "bow-f", votes=4) == Decision(None)
    assert answer(bow, showing(0, 1), "bow-f", votes=0) == Decision(None)
    assert answer(bow, showing(0, 4), "bow-f") == Decision(None)
    assert answer(bow, showing(0, 4), "bow") == Decision(1, voted=True)
    assert answer(bow, showing(0, 4, 5), "bow-f", verifier="sd") == Decision(1)


@pytest.mark.parametrize(
    ("decoys", "copies", "plain", "checked"),
    [(9, 1, 2, 2), (10, 1, 2, None), (10, 2, 2, 2), (99, 2, 2, 2), (100, 2, None, None)],
)
def test_a_match_past_the_tenth_photo_needs_the_reduced_sets_to_agree(build, decoys, copies, plain, checked):
    """Decoys rank first but do not verify. The match has a reduced set only if it was photographed twice."""
    sifts = [showing(0, 1)] * decoys + [showing(*range(2, 60))] * copies
    bow = build(sifts, [0] + [1] * (decoys - 1) + [2] * copies, words=999)
    assert answer(bow, showing(*range(8)), "bow-h").place == plain
    assert answer(bow, showing(*range(8)), "bow-h-pv").place == checked


def test_naive_matching_counts_nearest_neighbours_within_the_distance(build):
    bow = build([showing(0), showing(*range(1, 30))], [0, 1], reduced_set="sift", words=99)
    assert answer(bow, showing(0, 1, 2), "bow").place == 0
    assert answer(bow, showing(0, 1, 2), "bow", ranking="naive").place == 1


@pytest.mark.parametrize(("dimensions", "limit"), [(128, 170), (96, 170), (64, 150), (32, 90)])
def test_each_descriptor_length_has_its_matching_distance(build, dimensions, limit):
    bow = build([along_a_line(0)], [0], reduced_set="sift", dimensions=dimensions)
    assert answer(bow, along_a_line(limit - 1), "bow", ranking="naive").place == 0
    assert answer(bow, along_a_line(limit), "bow", ranking="naive").place is None


def test_soft_assignment_counts_a_feature_under_its_nearest_words(build):
    sifts = [along_a_line(0), along_a_line(10), along_a_line(200)]
    assert np.diff(build(sifts, [0, 1, 2], words=3).inverted.starts).tolist() == [1, 1, 1]
    soft = build(sifts, [0, 1, 2], words=3, assignments=2)
    postings = dict(zip(soft.vocabulary.points.sum(axis=1), np.diff(soft.inverted.starts), strict=True))
    assert postings == {0: 2, 10: 3, 200: 1}


@pytest.mark.parametrize(
    ("reduced_set", "means"),
    [("sift", [20, 120, 250]), ("st", [70, 250]), ("lt", [130]), ("stf", [70]), ("ltf", [130])],
)
def test_reduced_sets_average_their_tracks(build, reduced_set, means):
    """20 and 250 both match the first feature, 120, but not each other. The other place's stays single."""
    sifts = [along_a_line(120), along_a_line(20), along_a_line(250), along_a_line(121)]
    bow = build(sifts, [0, 0, 0, 1], reduced_set=reduced_set)
    singletons = [] if reduced_set.endswith("tf") else [121]
    assert sorted(bow.reduced.points.sum(axis=1)) == sorted(means + singletons)


@given(st.integers(0, 999), st.sampled_from(["st", "lt"]))
def test_tracks_keep_their_definition(seed, kind):
    random = np.random.default_rng(seed)
    descriptors, photos = random.integers(0, 48, (60, 96)), np.sort(random.integers(0, 8, 60))
    tracks = find_tracks(descriptors, photos, REDUCTIONS[kind])
    assert len(set(tracks)) < len(tracks)
    for first in set(tracks):
        rows = np.flatnonzero(tracks == first)
        others = rows if kind == "st" else [first]
        assert len(set(photos[rows])) == len(rows)
        assert np.linalg.norm(descriptors[rows, None] - descriptors[others], axis=2).max() < 170


@pytest.mark.parametrize(
    ("overlap", "groups", "rate"),
    [
        (0, [0, 0, 0, 0, 1], 50),
        (20, [0, 0, 0, 1, 2], 37.5),
        (25, [0, 0, 1, 2, 3], 25),
        (50, [0, 1, 2, 3, 4], 0),
    ],
)
def test_photos_group_by_chains_of_overlap(build, overlap, groups, rate):
    """Half of photo 0 is in photo 1, and a quarter of photo 2. Photo 4 is photo 0 in another place."""
    sifts = [showing(0, 1), showing(*range(1, 9)), showing(8, 9, 10, 11), showing(20), showing(0, 1)]
    bow = build(sifts, [0, 0, 0, 0, 1], overlap=overlap, reduced_set="st", words=99)
    assert bow.labels.documents.tolist() == groups
    assert bow.clustering_rate == rate
    assert bow.inverted.lengths.sum() == len(bow.reduced.points) == 15


@pytest.mark.parametrize(
    ("places", "first", "first_or_rest", "unanimous"),
    [
        ([0], 0, 0, 0),
        ([None], None, None, None),
        ([0, 0, 0], 0, 0, 0),
        ([0, 1], 0, 0, None),
        ([0, None], 0, 0, None),
        ([None, 1, 1, 1], 1, 1, None),
        ([None, 1, 1, 2], 1, None, None),
    ],
)
def test_rules_for_several_photos(places, first, first_or_rest, unanimous):
    found = {name: rule(map(Decision, places)).place for name, rule in RULES.items()}
    assert found == {"first": first, "first-or-rest": first_or_rest, "unanimous": unanimous}


@pytest.mark.parametrize(
    "options", [{}, {"overlap": 0}, {"overlap": 20, "assignments": 3, "reduced_set": "st"}]
)
@pytest.mark.parametrize(
    "sifts", [[showing()], [showing(), showing()], [showing(0)], [showing(0), showing()]]
)
def test_blank_and_tiny_maps(build, sifts, options):
    bow = build(sifts, [0] * len(sifts), **options)
    for method in METHODS:
        assert locate([BLANK], bow, method).place is None
    for ranking in CHOICES["ranking"]:
        assert answer(bow, showing(*range(50)), "bow-f-pv", ranking=ranking).place is None


def test_every_method_and_variant_recognises_the_rendered_building(build, sample):
    folders = ["Floor 1/Lobby", "Floor 1/Kitchen", "Floor 2/Library"]
    photos = [
        decode(path.read_bytes()) for name in folders for path in sorted((sample.map / name).glob("*.jpg"))
    ]
    sifts = [extract_sift(photo.grey) for photo in photos]
    places = np.arange(3).repeat(len(photos) // 3)
    bow = build(sifts, places, list(map(appearance, photos, sifts)), appearance=True)
    query = decode((sample.queries / folders[1] / "query_1.jpg").read_bytes())
    for method in METHODS:
        assert locate([query, query], bow, method).place == 1
    for verifier in VERIFIERS:
        assert (
            decide(photos[-1], sifts[-1], bow, "bow-h", QueryOptions(votes=0, verifier=verifier)).place == 2
        )


def test_the_five_methods_name_real_corridors(build, datasets):
    def read(folder):
        places = enumerate(sorted((datasets / "photos/corridors" / folder).iterdir()))
        paths = [(number, path) for number, place in places for path in sorted(place.rglob("*.jpg"))]
        return [n for n, _ in paths], [extract_sift(decode(path.read_bytes()).grey) for _, path in paths]

    (places, sifts), (truths, queries) = read("map"), read("query")
    bow = build(sifts, places)
    for method in METHODS:
        assert np.equal([answer(bow, query, method).place for query in queries], truths).sum() >= 37


def test_the_choices_are_those_of_the_tables():
    tables = [LAYOUTS, REDUCTIONS, [*WEIGHTINGS, "naive"], VERIFIERS, RULES]
    assert list(CHOICES.values()) == [tuple(table) for table in tables]


def test_options_that_cannot_work_are_refused(build):
    bow = build([showing(0)], [0])
    for cause, attempt in {
        "dimensions: 50 is not one of 128, 96": lambda: BowOptions(dimensions=50),
        "votes: -1 is not from 0": lambda: QueryOptions(votes=-1),
        "measured on tracks": lambda: BowOptions(overlap=20, reduced_set="sift"),
        "histograms were not given": lambda: build([showing(0)], [0], appearance=True),
        "built with --appearance": lambda: answer(bow, showing(0), "bow-h", verifier="lbp"),
        "would never run": lambda: answer(bow, showing(0), "bow", verifier="sd"),
        "method: 'bow-x'": lambda: answer(bow, showing(0), "bow-x"),
    }.items():
        with pytest.raises(InputError, match=cause):
            attempt()


def test_command_line_options_arrive_as_dataclasses():
    @click.command()
    @click.argument("folder")
    @build_options
    @query_options
    @click.option("--out")
    def command(folder, out, bow_options, query_options):
        return folder, out, bow_options, query_options

    def run(line):
        return CliRunner().invoke(command, line, standalone_mode=False).return_value

    assert run("a") == ("a", None, BowOptions(), QueryOptions())
    assert run("a --out b --dimensions 64 --reduced-set st --overlap 0 --appearance --votes 5") == (
        "a",
        "b",
        BowOptions(dimensions=64, reduced_set="st", overlap=0, appearance=True),
        QueryOptions(votes=5),
    )
