"""Each route, asked as a client asks it."""

import json
from math import dist
from pathlib import Path

import pytest

from ipos import locator
from ipos.building.settings import Position
from ipos.cloud.keys import create_key
from ipos.index import Index

EVENTS = Path(__file__).parents[2] / "events"
LOCATE = "/v1/buildings/sample/locate"
LIGHT = "/v1/buildings/sample/vlc/lab/locate"
KITCHEN = "Floor 1/Kitchen"


@pytest.fixture(scope="module")
def key(served, annex):
    return create_key(served.index, "annex")[0]


def test_building_is_described(call):
    building = call("GET", "/v1/buildings/sample").json()
    assert (building["status"], building["photos"], building["rooms"]) == ("ready", 48, ["lab"])
    assert KITCHEN in building["places"]
    assert KITCHEN in [destination["place"] for destination in building["destinations"]]
    assert building["version"]


def test_buildings_are_listed_nearest_first(call, key):
    def listed(query):
        buildings = call("GET", f"/v1/buildings?{query}", key).json()["buildings"]
        return [(each["id"], each["metres"]) for each in buildings if each["id"] in {"annex", "sample"}]

    assert listed("lat=51.501&lon=0")[0] == ("annex", 111)  # a thousandth of a degree of latitude
    assert listed("lat=-45.867&lon=170.518")[0] == ("sample", 0)
    assert listed("lat=&lon=") == [("annex", None), ("sample", None)]


def test_answer_is_the_one_that_the_library_gives(call, kitchen, sample_index):
    expected = locator.locate(Index.open(sample_index), [kitchen]).to_json()
    answer = call("POST", LOCATE, data=kitchen).json()
    assert answer.keys() == expected.keys()
    assert (answer["place"], answer["speech"]) == (KITCHEN, expected["speech"])


def test_method_is_chosen(call, kitchen):
    answer = call("POST", f"{LOCATE}?method=bow-h", data=kitchen).json()
    assert answer["place"] == KITCHEN and "confidence" not in answer


def test_photos_of_a_multipart_body_are_judged_together(call, kitchen, sample):
    def place_with(other):
        second = (sample.queries / other / "query_2.jpg").read_bytes()
        return call("POST", LOCATE, files=[("photo", kitchen), ("another", second)]).json()["place"]

    assert place_with(KITCHEN) == KITCHEN
    assert place_with("Floor 2/Library") is None


def test_building_is_chosen_by_the_position(call, annex, key):
    answer = call("POST", "/v1/locate?lat=51.5&lon=0.002", key, data=annex).json()
    assert (answer["building"], answer["place"]) == ("annex", "Office")


def test_building_is_chosen_by_the_photo(call, sample, key):
    photo = (sample.queries / "Floor 1/Corridor/query_1.jpg").read_bytes()
    answer = call("POST", "/v1/locate", key, data=photo).json()
    assert (answer["building"], answer["place"]) == ("sample", "Floor 1/Corridor")


def test_position_rules_out_buildings_far_away(call, kitchen, key):
    assert call("POST", "/v1/locate?lat=51.5&lon=0", key, data=kitchen).json()["place"] != KITCHEN


def test_position_tells_identical_buildings_apart(call, kitchen, publish_copy):
    publish_copy("twin", "1", position=Position(lat=10, lon=10))
    assert call("POST", "/v1/locate", data=kitchen).json()["reason"] == "look_alike"
    assert call("POST", "/v1/locate?lat=10&lon=10", data=kitchen).json()["building"] == "twin"


def test_route_follows_its_parameters(call):
    def steps(**parameters):
        ends = {"from": "Floor 1/Corridor", "to": "Floor 2/Library"}
        return call("GET", "/v1/buildings/sample/route", params=ends | parameters).json()["steps"]

    assert "stairs" in [step["by"] for step in steps()]
    assert "stairs" not in [step["by"] for step in steps(avoid="stairs,escalator")]
    assert "o'clock" in steps(heading=90, style="clock")[0]["speech"]
    assert "o'clock" not in steps(style="clock")[0]["speech"]


def test_names_keep_their_commas_signs_and_accents(call, key, reading):
    route = call("GET", "/v1/buildings/annex/route", key, params={"from": "Office", "to": "C++ lab, east"})
    assert route.json()["steps"][-1]["place"] == "C++ lab, east"
    for room in ("Caf%C3%A9%20%231", "Cafe%CC%81%20%231"):
        assert call("POST", f"/v1/buildings/annex/vlc/{room}/locate", key, data=reading).status_code == 200


def test_light_readings_are_answered_singly_and_in_batches(call, reading):
    fix = call("POST", LIGHT, data=reading).json()
    assert dist((fix["x"], fix["y"]), (2, 3)) < 0.3
    dark = {"rss": dict.fromkeys(json.loads(reading)["rss"], 0)}
    first, second = call("POST", LIGHT, json=[json.loads(reading), dark]).json()
    assert (first["x"], second["status"]) == (pytest.approx(fix["x"], abs=0.01), "no_match")
    assert "radius95" not in call("POST", f"{LIGHT}?method=rss-fp", data=reading).json()


def test_building_without_a_usable_index_answers_nothing(call, kitchen, reading, publish_copy):
    parts = publish_copy("newer", "1").parts
    publish_copy(
        "newer", "1", parts={name: part.model_copy(update={"format": 99}) for name, part in parts.items()}
    )
    building = call("GET", "/v1/buildings/newer").json()
    assert (building["version"], building["places"]) == (None, [])
    assert call("POST", "/v1/buildings/newer/locate", data=kitchen).status_code == 409
    assert call("POST", "/v1/buildings/newer/vlc/lab/locate", data=reading).status_code == 409


def test_app_is_served_with_a_strict_policy_and_revalidated(call):
    page = call("GET", "/")
    assert page.headers["Content-Type"].startswith("text/html") and "<button" in page.text
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    script = call("GET", "/worker.js")
    assert script.headers["Content-Type"].startswith("text/javascript")
    assert call("GET", "/worker.js", headers={"If-None-Match": script.headers["ETag"]}).status_code == 304
    assert call("GET", "/icon-192.png").content.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("event", "function", "expected"),
    [
        ("http-buildings.json", "QueryFunction", '"id":"sample"'),
        ("http-locate.json", "QueryFunction", f'"place":"{KITCHEN}"'),
        ("http-route.json", "QueryFunction", '"by":"lift"'),
        ("http-light.json", "VlcFunction", '"status":"located"'),
    ],
)
def test_example_event_is_answered(served, event, function, expected):
    assert expected in served.functions[function].invoke(json.loads((EVENTS / event).read_bytes()))["body"]


def test_log_counts_answers_and_holds_nothing_private(served, call, annex, key):
    start = served.log.stat().st_size
    call("POST", "/v1/locate?lat=51.50123&lon=0", key, data=annex)
    call("POST", "/v1/buildings/annex/track", key, data=annex).raise_for_status()
    log = served.log.read_bytes()[start:].decode()
    assert '"Located":[1.0]' in log and '"path":"/v1/locate"' in log and "/track" not in log
    assert len(log) < 3000 and not any(secret in log for secret in (key, "51.50123", "Office"))
