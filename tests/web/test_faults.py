"""The app with a bad network, a busy service or a camera that it cannot have."""

import re
import threading

import requests
from playwright.sync_api import expect
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response


def test_faults_are_spoken_once_and_go_with_their_cause(phone):
    for status, words in {429: "busy", 500: "a problem"}.items():
        phone.page.route("**/locate*", lambda route, _, status=status: route.fulfill(status=status))
        phone.press("Where am I?")
        phone.says(words)
    phone.page.route("**/sample", lambda route: route.abort(), times=2)
    for _ in range(2):
        phone.forget()
        phone.press("Choose destination")
        phone.says("No network")
    expect(phone.message.locator("p")).to_have_count(1)
    phone.press("Choose destination")
    expect(phone.message).to_be_empty()


def test_refused_camera_and_location_are_spoken_at_the_first_tap(open_app):
    phone = open_app("", permissions=[])
    phone.shows("Camera access is refused")
    phone.shows("Location access is refused")
    phone.press("Where am I?")
    phone.says("Camera access is refused")
    assert phone.heard()[0].startswith("Location access is refused")


def test_a_hang_at_launch_and_an_unanswered_camera_prompt_are_named(open_app):
    def hang(phone):
        phone.page.add_init_script("navigator.mediaDevices.getUserMedia = () => new Promise(() => {})")
        phone.hold("**/v1/**")

    phone = open_app(before=hang)
    phone.skip(21)
    expect(phone.message).to_have_text(re.compile("^(?!.*Finding).*No answer came in time"))
    phone.press("Where am I?")
    phone.skip(4.1)
    phone.says("The browser is asking to use the camera")


def test_the_main_lens_is_chosen(open_app):
    lenses = """
    const [media, open] = [navigator.mediaDevices, navigator.mediaDevices.getUserMedia];
    media.enumerateDevices = async () =>
      ["2, facing back", "1, facing front", "0, facing back"]
        .map((id) => ({label: `camera2 ${id}`, deviceId: id[0]}));
    media.getUserMedia = ({video}) =>
      ((window.lens = video.deviceId?.exact), open.call(media, {video: true}));
    """
    phone = open_app(before=lambda phone: phone.page.add_init_script(lenses))
    phone.ask("Floor 1/Lobby", "Entrance lobby.")
    assert phone.page.evaluate("lens") == "0"


def test_it_installs_and_answers_with_one_execution_free_then_opens_with_no_network(open_app, served):
    free, refused = threading.Lock(), []

    @Request.application
    def capped(request):
        if not free.acquire(blocking=False):
            refused.append(request.path)
            return Response('{"message": "Service Unavailable"}', 503)
        try:
            reply = requests.request(
                request.method, served.url + request.full_path, data=request.get_data(), timeout=60
            )
            return Response(reply.content, reply.status_code, content_type=reply.headers["Content-Type"])
        finally:
            free.release()

    server = make_server("127.0.0.1", 0, capped, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    phone = open_app(
        "#sample",
        before=lambda phone: setattr(phone, "home", f"http://127.0.0.1:{server.port}/"),
        service_workers="allow",
    )
    page = phone.page
    phone.shows("Sample Building (synthetic). Tap the screen")
    assert [request.url.removeprefix(phone.home) for request in phone.sent("http:")][:2] == [
        "",
        "v1/buildings/sample",
    ]
    page.evaluate("navigator.serviceWorker.ready")
    phone.ask("Floor 1/Lobby", "Entrance lobby.")
    errors = page.context.new_cdp_session(page).send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert [error for error in errors if error["errorId"] != "in-incognito"] == []

    server.shutdown()
    server.server_close()
    page.reload()
    phone.press("Where am I?")
    phone.says("No network")
