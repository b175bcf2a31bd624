"""The sample's photos: how they are saved, and the room that is not in its map."""

from pathlib import Path

from PIL import ExifTags, Image

from ipos.arrays import Array
from ipos.sample.camera import FOCAL_35MM
from ipos.sample.rooms import Plan

UNMAPPED = {"Floor 2/Office": Plan((16.9, 0, 3.2), (5, 5), {"west": "CORRIDOR"})}


def save_photo(pixels: Array, path: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "Synthetic: rendered by iPoS"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: FOCAL_35MM}
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=88, exif=exif)
