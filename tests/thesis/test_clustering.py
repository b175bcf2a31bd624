import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ipos.photos.clustering import group_sums, kmeans, nearest, neighbours
from ipos.photos.thesis.search import CellSearch
from ipos.photos.thesis.vocabulary import quantise, train_vocabulary


def random_points(seed, count):
    return np.random.default_rng(seed).integers(0, 128, (count, 16), np.uint8)


def distances(points, centres):
    return np.linalg.norm(points[:, None].astype(float) - centres, axis=2)


@given(st.integers(0, 40), st.integers(1, 20), st.integers(1, 5))
def test_neighbours_agree_with_brute_force(n, k, count):
    points, centres = random_points(1, n), random_points(2, k)
    found, apart = neighbours(points, centres, count)
    expected = np.sort(distances(points, centres))[:, :count]
    np.testing.assert_allclose(apart, expected, rtol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(distances(points, centres), found, 1), expected)


def test_work_that_spans_blocks():
    points = random_points(1, 70_000)
    groups = nearest(points, points[:100])
    np.testing.assert_array_equal(groups[-50:], distances(points[-50:], points[:100]).argmin(axis=1))
    np.testing.assert_array_equal(group_sums(points, groups, 100)[7], points[groups == 7].sum(axis=0))
    search, order = CellSearch.over(points[:100], points[:5])
    np.testing.assert_array_equal(order[search.neighbours(points, 1, 5)[0][-50:, 0]], groups[-50:])


def test_kmeans_finds_separate_clusters_and_gives_no_more_centres_than_points():
    points = np.array([[0], [2], [100], [104]], np.float32)
    assert sorted(kmeans(points, 2)[:, 0]) == [1, 102]
    assert kmeans(points, 9).shape == (4, 1)
    assert kmeans(points[:0], 9).shape == (0, 1)


@given(st.integers(0, 30), st.integers(0, 60), st.integers(1, 6), st.integers(1, 4))
def test_a_cell_search_that_probes_every_cell_is_exact(n, stored, cells, count):
    queries, points = random_points(1, n), random_points(2, stored)
    search, _ = CellSearch.over(points, random_points(3, cells))
    found, apart = search.neighbours(queries, count, cells)
    np.testing.assert_allclose(apart[:, :stored], np.sort(distances(queries, points))[:, :count], rtol=1e-6)
    assert (found[:, stored:] == -1).all()


def test_the_vocabulary_has_the_size_asked_for_and_fits_better_than_a_sample():
    points = random_points(1, 1300)
    assert len(train_vocabulary(points).points) == 326
    assert len(train_vocabulary(points[:20], words=500).points) == 20
    vocabulary = train_vocabulary(points, words=64)
    error = np.linalg.norm(points - vocabulary.points[quantise(points, vocabulary)[:, 0]], axis=1).mean()
    assert len(vocabulary.points) == 64
    assert error < 0.9 * distances(points, points[:64]).min(axis=1).mean()
