"""The `thesis` and `poses` parts, which the default answer can do without."""

from collections.abc import Mapping
from pathlib import Path

from ipos.building.files import Kind
from ipos.building.names import composed
from ipos.index import BOW, POSES, Manifest
from ipos.mapping.catalogue import Catalogue
from ipos.mapping.parts import Job
from ipos.mapping.records import views_of
from ipos.photos.thesis.appearance import appearance
from ipos.photos.thesis.bow import PUBLISHED, build_bow
from ipos.photos.thesis.options import BowOptions
from ipos.pose.build import build_poses


def build_thesis(
    job: Job, options: BowOptions = PUBLISHED, originals: Mapping[str, Path] | None = None
) -> Manifest:
    """The `appearance` option needs the photos' colours, and so the `originals` of their records."""
    catalogue, appearances = Catalogue(job), None
    sifts = catalogue.each(lambda extract: extract.sift)
    if options.appearance and originals:
        paths = {composed(name): path for name, path in originals.items()}
        numbers = {(photo.file, photo.frame): number for number, photo in enumerate(catalogue.photos)}
        found = {
            numbers[file, frame]: appearance(view.photo, sifts[numbers[file, frame]])
            for file in dict.fromkeys(photo.file for photo in catalogue.photos)
            for frame, view in enumerate(views_of(file, paths[file]))
            if (file, frame) in numbers
        }
        appearances = [found[number] for number in range(len(found))]
    if catalogue.photos:
        build_bow(sifts, catalogue.place_numbers, job.out / BOW, options, appearances)
    return Manifest(places=catalogue.places)


def build_models(job: Job) -> Manifest:
    sparse = {name: job.paths[name] for name in job.sources.named(Kind.SPARSE)}
    places, doubts = build_poses(sparse, Catalogue(job).sifts_by_name(), job.out / POSES)
    return Manifest(posed_places=places, problems=doubts)
