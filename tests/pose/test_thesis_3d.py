from dataclasses import replace

import numpy as np
import pytest

from ipos.errors import InputError
from ipos.photos.thesis.bow import BowIndex, build_bow
from ipos.pose.build import build_model
from ipos.pose.model import PoseIndex
from ipos.pose.thesis import METHODS, POINT_SETS, SOLVERS, Atlas, Options, register

PLACES = ["Floor 1/Kitchen", "Floor 1/Lobby"]
QUERY = "Floor 1/Lobby/query_1.jpg"


@pytest.fixture(scope="module")
def atlas(rendered, tmp_path_factory):
    path = tmp_path_factory.mktemp("atlas") / "bow"
    build_bow(
        [rendered.load(name)[1] for place in PLACES for name in rendered.names(place)],
        np.repeat([0, 1], 8),
        path,
    )
    models = {place: build_model(rendered.views(place), rendered.features(place)) for place in PLACES}
    return Atlas(PoseIndex(models), BowIndex.load(path), PLACES)


@pytest.mark.parametrize("points", POINT_SETS)
@pytest.mark.parametrize("method", METHODS)
def test_each_method_names_the_place(rendered, atlas, method, points):
    assert register(*rendered.load(QUERY), atlas, method, Options(points)).place == "Floor 1/Lobby"


@pytest.mark.parametrize("solver", SOLVERS)
def test_each_solver_finds_the_pose_from_the_top_fifty(rendered, atlas, solver):
    found = register(*rendered.load(QUERY), atlas, "pm", Options(solvers=[solver], camera=rendered.camera))
    assert (found.solvers, len(found.fit.inliers)) == ((solver,), 50)
    assert found.fit.view.position == pytest.approx(rendered.sample.poses[QUERY][:3, 3], abs=0.1)


def test_pose_matching_keeps_the_best_solver(rendered, atlas):
    alone = [register(*rendered.load(QUERY), atlas, "pm", Options(solvers=[name])) for name in SOLVERS]
    assert register(*rendered.load(QUERY), atlas, "pm").fit.count == max(found.fit.count for found in alone)


@pytest.mark.parametrize("method", ["nm-3d", "pm"])
def test_a_tie_names_no_place(rendered, atlas, method):
    twins = PoseIndex(dict.fromkeys(PLACES, atlas.poses.models["Floor 1/Lobby"]))
    assert register(*rendered.load(QUERY), replace(atlas, poses=twins), method) is None


def test_hybrid_matching_refuses_what_only_looks_right(rendered, atlas):
    photo, sift = rendered.load(QUERY)
    scattered = replace(sift, points=np.random.default_rng(0).permutation(sift.points))
    assert register(photo, scattered, atlas, "nm-2d").place == "Floor 1/Lobby"
    assert register(photo, scattered, atlas, "hm") is None


def test_an_unknown_variant_is_named(rendered, atlas):
    with pytest.raises(InputError, match="solvers: 'dls' is not one of itr, epnp, p3p"):
        register(*rendered.load(QUERY), atlas, "pm", Options(solvers=["dls"]))
