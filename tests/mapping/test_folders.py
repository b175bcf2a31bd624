"""Folders as people make them, through the command line."""

import json
import shutil
import unicodedata

import pytest
from PIL import ExifTags, Image

import ipos
from ipos.index import REPORT
from tests.mapping.helpers import run

KITCHEN, LOBBY = "Floor 1/Kitchen", "Floor 1/Lobby"
CAFE = "Étage 1/Café + bar <i>"


def answers(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def put(folder, name, data):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data)


@pytest.fixture(scope="module")
def untidy(sample, tmp_path_factory):
    """The index of an untidy folder, and what `ipos index` printed."""
    folder, out = tmp_path_factory.mktemp("untidy"), tmp_path_factory.mktemp("out")
    for number, photo in enumerate(sorted((sample.map / KITCHEN).iterdir())):
        place = folder / unicodedata.normalize("NFD" if number % 2 else "NFC", CAFE)
        place.mkdir(parents=True, exist_ok=True)
        Image.open(photo).save(place / f"IMG {number}.{('JPG', 'PNG', 'webp', 'jpeg')[number % 4]}")
    shutil.copytree(sample.map / LOBBY, folder / "Lobby")
    jpeg = (folder / "Lobby/map_1.jpg").read_bytes()
    for name in (".DS_Store", "Lobby/Thumbs.db", "Lobby/._map_1.jpg", "__MACOSX/Lobby/a.jpg"):
        put(folder, name, b"clutter")
    bad = {"Lobby/empty.jpg": b"", "Lobby/cut.jpg": jpeg[:3000], "Lobby/notes.txt": b"-", "loose.jpg": jpeg}
    for name, data in bad.items():
        put(folder, name, data)
    put(folder, "Misfiled/copy.jpg", (folder / "Lobby/map_5.jpg").read_bytes())
    (folder / "Blank").mkdir()
    Image.new("RGB", (640, 480), "white").save(folder / "Blank/wall.jpg")
    return out, run("index", folder, "--out", out)


def test_bad_files_are_named_and_the_rest_are_indexed(untidy):
    out, result = untidy
    manifest = ipos.Index.open(out).manifest
    assert (result.exit_code, manifest.photos) == (0, 18)
    assert sorted(manifest.places) == ["Blank", "Lobby", "Misfiled", CAFE]
    causes = dict(line.split(": ", 1) for line in result.stderr.splitlines())
    assert causes.keys() == {"Lobby/empty.jpg", "Lobby/cut.jpg", "Lobby/notes.txt", "loose.jpg", "Misfiled"}
    assert "Misfiled/copy.jpg = Lobby/map_5.jpg" in causes["Misfiled"]
    assert "empty" in causes["Lobby/empty.jpg"]
    assert "damaged" in causes["Lobby/cut.jpg"]


def test_answers_come_in_order_and_a_bad_photo_spoils_only_its_own(untidy, sample, tmp_path):
    put(tmp_path, "bad.jpg", b"not a photo")
    photos = [
        sample.queries / KITCHEN / "query_1.jpg",
        tmp_path / "bad.jpg",
        min(sample.unmapped.rglob("*.jpg")),
    ]
    result = run("locate", untidy[0], *photos, tmp_path / "gone.jpg", "--json")
    assert [(answer["photo"], answer["place"]) for answer in answers(result)] == [
        (str(photos[0]), CAFE),
        (str(photos[2]), None),
    ]
    assert "heading" not in answers(result)[0]
    assert result.exit_code == 1
    assert "bad.jpg: not a JPEG" in result.stderr
    assert "gone.jpg: No such file" in result.stderr


def test_the_report_shows_what_to_put_right(untidy):
    page = (untidy[0] / REPORT).read_text(encoding="utf-8")
    twice = page.partition("The same photo in two places")[2].partition("<h2>")[0]
    assert "Lobby/map_5.jpg" in twice
    assert "Misfiled/copy.jpg" in twice
    assert "too little to see</strong>: Blank/wall.jpg" in page
    assert "Lobby/cut.jpg" in page
    assert "bar &lt;i&gt;" in page
    assert "<i>" not in page
    assert "http:" not in page


def test_an_explanation_draws_the_matches(untidy, sample, tmp_path):
    photos = sample.queries / KITCHEN / "query_1.jpg", min(sample.unmapped.rglob("*.jpg"))
    assert run("locate", untidy[0], *photos, "--explain", tmp_path / "why.html").exit_code == 0
    page = (tmp_path / "why.html").read_text(encoding="utf-8")
    assert "Named Étage 1/Café + bar &lt;i&gt;" in page
    assert "Withheld" in page
    assert page.count("<path ") > 20


def test_an_explanation_never_overwrites_a_photo(untidy, sample, tmp_path):
    photo = shutil.copy(sample.queries / KITCHEN / "query_1.jpg", tmp_path)
    assert "must end in .html" in run("locate", untidy[0], "--explain", photo, photo).stderr


def test_a_building_of_one_blank_photo_answers_no_match(sample, tmp_path):
    (tmp_path / "map/Wall").mkdir(parents=True)
    Image.new("L", (640, 480)).save(tmp_path / "map/Wall/dark.png")
    ipos.index_folder(tmp_path / "map", tmp_path / "index")
    photos = tmp_path / "map/Wall/dark.png", sample.queries / KITCHEN / "query_1.jpg"
    for method in ("fused", "bow", "bow-h-pv", "bow-f-pv"):
        found = answers(run("locate", tmp_path / "index", *photos, "--json", "--method", method))
        assert [answer["reason"] for answer in found] == ["too_dark", "unknown"], method


def test_near_copies_do_not_vouch_for_each_other(sample, tmp_path):
    (tmp_path / "map/Kitchen").mkdir(parents=True)
    photo = Image.open(sample.map / KITCHEN / "map_1.jpg")
    for frame in range(5):
        photo.crop((frame, 0, 630 + frame, 480)).save(tmp_path / f"map/Kitchen/{frame}.jpg")
    ipos.index_folder(tmp_path / "map", tmp_path / "index")
    assert "Expected recognition: <strong>0%" in (tmp_path / "index" / REPORT).read_text(encoding="utf-8")


def test_a_failed_build_keeps_the_last_index(sample_index, tmp_path):
    shutil.copytree(sample_index, tmp_path / "index")
    put(tmp_path, "map/Hall/empty.jpg", b"")
    result = run("index", tmp_path / "map", "--out", tmp_path / "index")
    assert "nothing to index" in result.stderr
    assert "Hall/empty.jpg: the file is empty" in result.stderr
    assert ipos.Index.open(tmp_path / "index").manifest.photos == 48


@pytest.fixture
def heading_of(sample, tmp_path):
    """Maps one photo that carries a compass reading, and asks about the same view."""

    def ask(table=None):
        exif, photo = Image.Exif(), tmp_path / "map/Café/IMG_1.jpg"
        exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSImgDirection: 200.0}
        photo.parent.mkdir(parents=True)
        Image.open(sample.map / KITCHEN / "map_1.jpg").save(photo, exif=exif)
        if table:
            put(tmp_path, "map/photos.csv", table if isinstance(table, bytes) else table.encode())
        problems = ipos.index_folder(tmp_path / "map", tmp_path / "index", variants=False).problems
        answer = ipos.locate(ipos.Index.open(tmp_path / "index"), [photo])
        return answer.heading, answer.x, [problem.cause for problem in problems]

    return ask


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (None, (None, None, [])),
        ("photo,Heading (deg.)\nIMG_1.jpg,90\n", (90, None, [])),
        ("photo,x,y,bearing,Taken by\nIMG_1.jpg,1,2,90,\n", (90, 1, ["the column 'Taken by' is not used"])),
        ("photo,x,y,heading\nCafé/IMG_1.jpg,1.5,2,90\n", (90, 1.5, [])),
        ("\ufeffSurvey\r\nHeading;Photo;X;Y\r\n\r\n-90;.\\café\\img_1.JPG;1,5;2\r\n", (270, 1.5, [])),
        ("photo,heading\nIMG_1.jpg,90\nTotal,555\n", (90, None, [])),
        ("photo,x,y,heading\nIMG_1.jpg,1.5,2,\n", (None, 1.5, [])),
        (
            "photo,heading\nHall/IMG_1.jpg,90\n",
            (None, None, ["Hall/IMG_1.jpg is not among the indexed photos"]),
        ),
    ],
)
def test_headings_come_from_photos_csv_and_never_from_the_compass(heading_of, table, expected):
    assert heading_of(table) == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("photo,heading\na.jpg,west\n", "row 2, column heading"),
        ("photo,heading\na.jpg,400\n", "between -360 and 360"),
        ("photo,x,y\na.jpg,1,\n", "both x and y"),
        ("photo,heading\na.jpg,10\na.jpg,20\n", "row 3, column photo"),
        ("photo,heading\nIMG_1.jpg,10\nCafé/IMG_1.jpg,20\n", "are one photo, with different values"),
        ("photo,level\na.jpg,10\n", "no column named heading"),
        ("photo,x,y,Magnetic heading\na.jpg,1,2,10\n", "'Magnetic heading' is not understood"),
        ("photo,x,y,heading (rad)\na.jpg,1,2,1\n", "is not understood"),
        ("photo,x,y,heading (°)\na.jpg,1,2,10\n".encode("cp1252"), "save the file as CSV UTF-8"),
    ],
)
def test_a_faulty_photos_csv_is_refused_by_row(heading_of, table, message):
    with pytest.raises(ipos.InputError, match=message):
        heading_of(table)
