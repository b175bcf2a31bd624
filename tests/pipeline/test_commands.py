"""upload, status, reindex and report, run with no more than the mappers' policy."""

import json
import os
import unicodedata
from pathlib import Path

import boto3
import botocore.compat
import cv2
import pytest
from botocore.stub import Stubber
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from ipos.cli.main import main
from ipos.cloud import layout, sync
from ipos.cloud.plan import PART_BYTES
from ipos.cloud.stack import Stack
from ipos.cloud.uploads import Uploads
from ipos.errors import InputError, NotFound
from ipos.index import REPORT
from tests.stack import s3_error


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def folder(site, tmp_path):
    folder = tmp_path / site.id
    for number, name in enumerate(["Hall/a.jpg", unicodedata.normalize("NFD", "Café/b.jpg")]):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_bytes(site.photos[number])
    return folder


def test_a_mappers_day(ipos, site, folder, tmp_path):
    (folder / "Hall/torn.jpg").write_bytes(b"torn")
    (folder / "notes\x1b[2J.txt").write_text("not for the cloud")
    (folder / "Hall/a\nb.jpg").write_bytes(site.photos[3])
    (folder / "staff.csv").write_text("not for the cloud")
    result = ipos("upload", folder)
    assert result.exit_code == 0 and "3 sent, 0 unchanged" in result.stdout
    assert "ready, private, index of 2 photos" in result.stdout and "Hall/torn.jpg: " in result.stdout
    assert r"Not sent: notes\x1b[2J.txt" in result.stderr
    assert r"Hall/a\nb.jpg: its name holds a line break" in result.stderr
    assert set(Uploads.list(site.stack.uploads, site.id).stored) == {
        "Hall/a.jpg",
        "Hall/torn.jpg",
        "Café/b.jpg",
    }

    (folder / "Hall/torn.jpg").unlink()
    assert "0 sent, 2 unchanged, 0 deleted\nOnly in the stack: 1" in ipos("upload", folder).stdout
    (folder / "Hall/a.jpg").write_bytes(site.photos[2])
    result = ipos("upload", folder, "--delete")
    assert "1 sent, 1 unchanged, 1 deleted" in result.stdout and "torn" not in result.stdout

    assert f"{site.id}: ready" in ipos("status").stdout
    shown = json.loads(ipos("status", site.id, "--json").stdout)
    assert shown["places"] == ["Café", "Hall"]
    site.stack.guard.calls.clear()
    assert ipos("reindex", site.id, "--features").exit_code == 0
    assert site.state().version != shown["version"] and site.writes(layout.RECORDS) >= 2

    assert ipos("report", folder, "--out", tmp_path / "report.html").exit_code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Café" in page and "notes" in page
    assert "would overwrite" in ipos("report", site.id, "--out", folder / "Hall/a.jpg").stderr
    assert (folder / "Hall/a.jpg").read_bytes() == site.photos[2]


def test_region_and_profile_reach_the_session(monkeypatch, tmp_path):
    (tmp_path / "config").write_text("[profile work]\nregion = eu-west-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))

    def deployed(session, name):
        raise NotFound(f"{session.profile_name} in {session.region_name}")

    monkeypatch.setattr(Stack, "deployed", deployed)
    assert (
        "work in eu-west-2"
        in run("status", "--stack", "s", "--profile", "work", "--region", "eu-west-2").stderr
    )
    assert "could not be found" in run("status", "--stack", "s", "--profile", "play").stderr
    assert botocore.compat.HAS_CRT, "credentials from `aws login` need it"


def test_a_video_is_sent_as_it_is_and_counts_as_its_frames(ipos, site, tmp_path, sample):
    path = tmp_path / site.id / "Hall/walk.MP4"
    path.parent.mkdir(parents=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 5, (640, 480))
    for photo in sorted(sample.map.rglob("map_1.jpg"))[:3]:
        for _ in range(10):
            writer.write(cv2.imread(str(photo)))
    writer.release()
    assert "index of 3 photos" in ipos("upload", path.parents[1]).stdout
    assert site.stack.uploads.read(f"{site.id}/Hall/walk.MP4")[0] == path.read_bytes()


def test_a_broken_folder_is_not_sent(ipos, site, folder):
    (folder / "building.yaml").write_text("pubic: true")
    result = ipos("upload", folder)
    assert result.exit_code == 1 and "building.yaml: line 1" in result.stderr
    assert not site.stack.uploads.entries(f"{site.id}/")


def test_an_empty_folder_deletes_nothing(ipos, site, tmp_path):
    site.put("Hall/torn.jpg", b"torn")
    result = ipos("upload", tmp_path, "--building", site.id, "--delete")
    assert result.exit_code == 1 and "nothing to index" in result.stderr
    assert site.stack.uploads.entries(f"{site.id}/")


def test_a_failed_build_fails_the_upload(ipos, folder):
    for photo in folder.rglob("*.jpg"):
        photo.write_bytes(b"torn")
    result = ipos("upload", folder)
    assert result.exit_code == 1 and "failed, private: nothing to index" in result.stdout


@pytest.mark.parametrize("command", ["status", "reindex", "report", "undo"])
def test_an_unknown_building(ipos, command):
    result = ipos(command, "nowhere")
    assert result.exit_code == 1 and "nowhere: no such building" in result.stderr


def test_a_file_that_changes_under_a_command_is_named(ipos, site, folder):
    site.put("building.yaml", b"name: Theirs")
    site.stack.guard.fault = lambda call: (
        call.resource.endswith(".yaml") and s3_error(412, "PreconditionFailed")
    )
    assert "building.yaml changed meanwhile" in ipos("upload", folder).stderr


def test_status_names_folders_that_are_no_building(ipos, site):
    site.stack.uploads.write("Main Hall/Lobby/a.jpg", b"")
    assert "Main Hall: never indexed" in ipos("status").stderr


@pytest.mark.parametrize("how", ["in parts", "whole"])
def test_a_large_file_is_not_sent_again(site, tmp_path, how):
    name, path = "Hall/sparse/points3D.bin", tmp_path / "points3D.bin"
    path.write_bytes(os.urandom(PART_BYTES + 1))
    uploads = site.stack.acting_as("MapperPolicy").uploads
    if how == "whole":
        uploads.upload(f"{site.id}/{name}", path)
    else:
        uploads.client.upload_file(str(path), uploads.name, f"{site.id}/{name}")
    folder = sync.Folder(site.id, "", {name: path, "Hall/a.jpg": Path(__file__)}, [])
    assert sync.plan_upload(folder, Uploads.list(uploads, site.id)).sent == ["Hall/a.jpg"]
    path.write_bytes(os.urandom(PART_BYTES + 1))
    assert len(sync.plan_upload(folder, Uploads.list(uploads, site.id)).sent) == 2


def test_the_report_of_a_local_index_opens(sample_index, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    assert run("report", sample_index).exit_code == 0
    assert opened == [(sample_index / REPORT).as_uri()]


def test_a_stack_is_found_by_name(faulty_stack, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", faulty_stack.endpoint)
    session = boto3.Session()
    cloudformation, client = session.client("cloudformation"), session.client
    monkeypatch.setattr(
        session, "client", lambda name, **rest: cloudformation if not rest else client(name, **rest)
    )
    outputs = [
        {"OutputKey": key, "OutputValue": value}
        for key, value in faulty_stack.cloud.template.outputs().items()
    ]
    found = {"StackName": "faulty", "CreationTime": 0, "StackStatus": "CREATE_COMPLETE", "Outputs": outputs}
    with Stubber(cloudformation) as replies:
        replies.add_response("describe_stacks", {"Stacks": [found]}, {"StackName": "faulty"})
        replies.add_client_error("describe_stacks", "ValidationError", "Stack with id other does not exist")
        assert Stack.deployed(session, "faulty").uploads.name == faulty_stack.uploads.name
        with pytest.raises(NotFound, match="no stack 'other'"):
            Stack.deployed(session, "other")


@pytest.mark.parametrize(("name", "building"), [("owheo", "owheo"), ("Café Block (2)", "Cafe-Block-2")])
def test_ids_come_from_folder_names(name, building):
    assert sync.id_for(Path(name)) == building


@given(st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), min_size=3))
def test_a_folders_name_gives_a_valid_id_or_a_message(name):
    try:
        assert layout.is_building_id(sync.id_for(Path(name)))
    except InputError as error:
        assert "building id" in str(error)
