import contextlib
import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from ipos.errors import InputError, TooLarge
from ipos.photos.decode import decode

SCENE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)).resize((320, 240))


def encoded(image=SCENE, kind="JPEG", **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(kind=kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert difference(decode(data).rgb, decode(encoded(upright, "PNG")).rgb) < 1


@pytest.mark.parametrize(("mode", "kind"), [("L", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("LA", "PNG")])
def test_other_colour_modes_keep_their_brightness(mode, kind):
    assert difference(decode(encoded(SCENE.convert(mode), kind)).grey, decode(encoded()).grey) < 3


def test_sixteen_bit_grey_is_not_clipped():
    deep = Image.fromarray(np.asarray(SCENE.convert("L")).astype(np.uint16) * 257)
    assert difference(decode(encoded(deep, "PNG")).grey, decode(encoded()).grey) < 3


def test_fifty_megapixels():
    large = SCENE.resize((8160, 6120), Image.Resampling.NEAREST)
    assert difference(decode(encoded(large)).rgb, decode(encoded()).rgb) < 4


@pytest.mark.parametrize("side", [9_000, 30_000])
def test_too_many_pixels_are_refused_from_the_header_alone(side):
    header = b"IHDR" + struct.pack(">II", side, side) + encoded(kind="PNG")[24:29]
    png = encoded(kind="PNG")
    with pytest.raises(TooLarge, match="limit of 64 megapixels"):
        decode(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not a JPEG"),
        (encoded(kind="GIF"), "not a JPEG"),
        (encoded()[:2000], "damaged"),
        (encoded(SCENE.resize((8, 8))), "too small"),
        (encoded(SCENE.resize((2000, 40))), "narrower"),
    ],
    ids=range(6),
)
def test_bad_files_name_their_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        decode(data)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(["JPEG", "PNG", "WEBP"]), st.integers(0, 700), st.binary(min_size=1, max_size=4))
def test_a_corrupted_file_is_a_photo_or_an_input_error(kind, at, noise):
    data = encoded(kind=kind)
    with contextlib.suppress(InputError):
        assert max(decode(data[:at] + noise + data[at + len(noise) :]).size) == 640


def test_the_lens_is_read():
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 26}
    photo = decode(encoded(exif=exif))
    assert round(photo.focal) == 481
    assert decode(encoded()).focal is None


def test_an_iphones_portrait_heic_is_turned_once(datasets):
    assert decode((datasets / "formats/phones/iphone_13_pro_max.HEIC").read_bytes()).size == (480, 640)


@pytest.mark.parametrize("scene", ["Landscape", "Portrait"])
def test_real_orientation_examples_agree(datasets, scene):
    first, *others = (decode(path.read_bytes()).rgb for path in sorted(datasets.rglob(f"{scene}_?.jpg")))
    assert max(difference(first, other) for other in others) < 5
