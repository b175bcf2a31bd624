import numpy as np
import pytest

from ipos.errors import SetupError
from ipos.photos import export, model
from ipos.photos.decode import decode
from ipos.photos.vectors import unit


@pytest.fixture(scope="module")
def exact():
    return model.open_session(export.build_graph(export.find_weights(), quantised=False))


@pytest.fixture(scope="module")
def rgb(sample):
    return decode(min(sample.queries.rglob("*.jpg")).read_bytes()).rgb


def test_int8_tokens_stay_close_to_float_ones(exact, rgb):
    ours, theirs = (unit(model.patch_tokens(rgb, session)) for session in (model.session(), exact))
    assert (ours * theirs).sum(axis=2).mean() > 0.97


def test_the_graph_agrees_with_transformers(exact):
    """The numbers are `hidden_states[8][0, ::6, ::80]` from transformers 5.27, on the same pattern."""
    y, x, channel = np.mgrid[:56, :84, :3]
    pixels = (127.5 + 127.5 * np.sin(0.11 * x * (channel + 1) + 0.07 * y * y / 9)).astype(np.float32)
    (tokens,) = exact.run(None, {"pixels": pixels.transpose(2, 0, 1)[None]})
    expected = [
        [-0.0434, -0.0025, -0.1157, -0.0089, 0.0982],
        [-0.0794, 0.0671, -0.1501, 0.0278, 0.0951],
        [-0.0404, 0.1281, -0.1455, 0.024, 0.0751],
        [0.0058, 0.16, -0.002, 0.0387, 0.0319],
        [0.104, -0.0229, -0.0367, 0.0311, 0.0709],
    ]
    np.testing.assert_allclose(tokens[0, ::6, ::80], expected, atol=5e-4)


def test_weights_come_from_a_named_folder(monkeypatch, tmp_path):
    (tmp_path / "model.safetensors").symlink_to(export.find_weights())
    monkeypatch.setenv("IPOS_MODEL", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert model.model_path().is_relative_to(tmp_path / "cache")
    assert model.model_path().stat().st_size > 10**7


@pytest.mark.parametrize("name", ["empty", "missing.onnx"])
def test_a_wrong_model_setting_is_named(monkeypatch, tmp_path, name):
    monkeypatch.setenv("IPOS_MODEL", str(tmp_path / name))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(SetupError, match="IPOS_MODEL"):
        model.model_path()
