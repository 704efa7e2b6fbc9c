"""What a user does in the app over time, in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from longwatch import Library
from tests.asking.scripted import ColourModel
from tests.lectures.decks import lecture
from tests.support import numbered, write
from tests.tracking.stage import Figure, filmed
from tests.web.looking import click_at

expect.set_options(timeout=30_000)
GREEN = Figure("green", (11, -10, 140), (15, 330, 140))
RED = Figure("red", (8, -10, 50), (12, 330, 50))
BLUE = Figure("blue", (19, 330, 102), (20, 212, 102), (26, 212, 102), (28, -10, 102))


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    for name, *figures in [
        ("door/2026-03-04_09-00-00.mp4", GREEN),
        ("door/2026-03-05_22-00-00.mp4", RED, BLUE),
        ("yard/2026-03-05_06-00-00.mp4", GREEN),
    ]:
        filmed(folder / name, 30, *figures)
    return folder


@pytest.fixture
def lobby(cameras, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    return shutil.copy(cameras / "door/2026-03-05_22-00-00.mp4", folder / "lobby.mp4")


def ask(page, question):
    page.get_by_label("Question").fill(question), page.keyboard.press("Enter")


def time_of(page):
    minutes, seconds = page.locator("#clock").inner_text().split(" ")[0].split(":")
    return 60 * int(minutes) + float(seconds)


def test_a_video_opens_on_its_tracks_and_a_click_plays_one_with_its_box(page, serving, lobby):
    page.goto(serving(lobby).url)
    expect(page.locator("#contents-title")).to_contain_text("2 tracks:")
    expect(page.locator("#contents img").first).not_to_have_js_property("naturalWidth", 0)
    page.locator("#contents a").last.click()
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator("#clock")).to_contain_text(re.compile(r"^0:2[1-4]"))
    expect(page.locator("#outline")).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    box, picture = (page.locator(each).bounding_box() for each in ("#outline", "#video"))
    width = picture["height"] * 16 / 9
    centre = box["x"] + box["width"] / 2 - picture["x"] - (picture["width"] - width) / 2
    assert centre / width == pytest.approx(212 / 320, abs=0.03)
    track = page.locator(".track")
    track.click(position={"x": track.bounding_box()["width"] / 3, "y": 105})
    expect(page.locator("#contents a").first).to_have_attribute("aria-current", "true")


def test_a_lecture_opens_on_its_slides(page, serving, tmp_path):
    page.goto(serving(lecture(tmp_path)).url)
    expect(page.locator("#contents b")).to_have_text(
        ["Cell Biology", "Cell walls", "Practical matters"]
    )


def test_a_library_opens_on_its_latest_day_with_filters_and_a_digest(
    page, serving, cameras, tmp_path
):
    Library(tmp_path / "a.db").index(cameras)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(serving(library=tmp_path / "a.db").url)
    expect(page.locator("#day-title")).to_contain_text("5 March 2026")
    expect(page.locator(".lane")).to_have_count(2)
    expect(page.locator("#day-tracks a")).to_contain_text(["06:00:1", "22:00:0", "22:00:"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Camera").select_option("door")
    expect(page.locator("#day-tracks a")).to_have_count(2)
    page.get_by_role("button", name="Make a digest").dblclick()
    expect(page.locator("#digest-video")).to_have_js_property("videoWidth", 960)
    expect(page.locator("#save-digest")).to_have_attribute("download", "digest-2026-03-05.mp4")
    page.get_by_label("The day before").click()
    expect(page.locator("#day-tracks a")).to_contain_text(["09:00:"])
    page.locator(".lane .mark").click()
    expect(page.locator("#title")).to_have_text("2026-03-04_09-00-00.mp4")
    page.go_back(), page.reload()
    expect(page.get_by_label("Camera")).to_have_value("door")
    expect(page.locator("#day-title")).to_contain_text("4 March 2026")


def test_a_reload_keeps_the_moment_the_search_and_the_conversation(page, serving, lobby, tmp_path):
    Library(tmp_path / "a.db").index(lobby)
    page.goto(serving(library=tmp_path / "a.db", model=ColourModel()).url)
    page.get_by_role("searchbox", name="Search").fill("blue"), page.keyboard.press("Enter")
    expect(page.locator(".hit").first).to_contain_text("videos/lobby.mp4")
    expect(page.locator("#figures")).to_contain_text("Key frames")
    click_at(page, 0.5)
    ask(page, "when | when is the [thing person in blue] there?")
    expect(page.locator(".answer.finding img").first).to_be_visible()
    expect(page).to_have_url(re.compile(r"t=1[45]"))
    page.reload()
    expect(page.locator(".hit").first).to_be_visible()
    expect(page.locator("#clock")).not_to_be_empty()  # the search does not wait for the video
    assert time_of(page) == pytest.approx(15, abs=0.3)
    ask(page, "duration | how long does it stay?")
    expect(page.locator(".answer .text").first).to_contain_text("blue")
    ask(page, "exists | is there a [thing person in green]?")
    expect(page.locator(".answer.no .badge")).to_have_text("No")
    page.locator(".answer.finding a").first.click()
    expect(page.locator("#outline")).to_be_visible()
    page.go_back()
    expect(page.locator("#clock")).to_contain_text(re.compile(r"^0:1[45]"))


def test_a_search_that_is_typed_while_the_app_loads_is_made(page, serving, lobby, tmp_path):
    Library(tmp_path / "a.db").index(lobby)
    held = []
    page.route("**/api/**", lambda route: held.append(route), times=1)
    page.goto(serving(library=tmp_path / "a.db", model=ColourModel()).url + "/#scope=all")
    page.get_by_role("searchbox", name="Search").fill("blue"), page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("scope=all.*q=blue"))
    held[0].continue_()
    expect(page.locator(".hit").first).to_contain_text("videos/lobby.mp4")


def test_the_list_follows_the_disk(page, serving, lobby):
    page.goto(serving(lobby.parent).url + "/#v=gone")
    expect(page.locator("#notice")).to_contain_text("not here")
    page.get_by_role("link", name="lobby.mp4").click()
    expect(page.locator("#notice")).to_be_empty()
    (lobby.parent / "broken.mp4").write_text("text")
    expect(page.locator("#videos .faulty")).to_contain_text("is not a video")
    moved = lobby.rename(lobby.with_name("hall.mp4"))
    expect(page.locator("#videos-status")).to_contain_text("lobby.mp4 was moved to videos/hall.mp4")
    expect(page.locator("#title")).to_have_text("hall.mp4")
    moved.unlink()
    expect(page.locator("#videos-status")).to_contain_text("hall.mp4 is no longer there")
    expect(page.locator("#videos a")).to_have_count(1)
    expect(page.locator("#viewer")).to_be_hidden()


def test_long_names_are_distinct_and_fit(page, serving, tmp_path):
    for number in (1, 2):
        write(tmp_path / f"{'north_gate_' * 9}{number}{'_export' * 14}.mp4", 3)
    page.goto(serving(tmp_path).url)
    expect(page.locator("#videos span")).to_contain_text(["gate_1_export", "gate_2_export"])
    assert page.locator("#videos").evaluate("list => list.scrollWidth <= list.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_a_preview_plays_on_from_where_you_are(page, serving, tmp_path):
    times_s = [*(n / 5 for n in range(25)), *(9 + n / 5 for n in range(60))]  # a frame is held
    video = write(tmp_path / "a.mkv", [numbered(n) for n in range(85)], times_s, codec="mpeg4")
    site = serving(video)
    id = site.http.get("/api/videos").json()["videos"][0]["id"]
    page.goto(f"{site.url}/#v={id}&t=7.9")
    expect(page.locator("#figures")).to_contain_text("Key frames")
    page.get_by_role("button", name="Play").click()
    seen = [time_of(page)]
    while seen[-1] < 9.5 and len(seen) < 300:
        page.wait_for_timeout(50)
        seen.append(time_of(page))
    assert seen == sorted(seen) and seen[0] >= 7.9 and seen[-1] >= 9.5


def test_a_held_arrow_goes_back_while_playing_and_the_player_has_its_own_slider(
    page, serving, lobby
):
    page.goto(serving(lobby).url)
    expect(page.locator("#figures")).to_contain_text("Key frames")
    page.locator("#screen").get_by_label("Position").fill("26")
    page.get_by_role("button", name="Play").click()
    page.keyboard.press("ArrowLeft")
    assert 20.9 <= time_of(page) < 24
    page.locator(".track").focus()
    for _ in range(15):
        page.keyboard.down("ArrowLeft"), page.wait_for_timeout(120)
    assert time_of(page) < 3


def test_a_model_server_that_hangs_fails_and_is_slow(page, serving, lobby, server):
    page.goto(serving(lobby, model="seer", base_url=server.url).url)
    server.script = [{"hang": True}]
    page.get_by_label("Question").fill("Why?")
    page.get_by_role("button", name="Ask").dblclick()
    while not server.requests:
        page.wait_for_timeout(50)
    expect(page.locator(".answer")).to_have_count(1)
    page.get_by_role("button", name="Stop").click()
    assert server.hung_up.wait(20)

    server.script = [{"status": 503, "message": "Too many requests in this context"}] * 3
    ask(page, "How?")
    expect(page.locator(".answer").first).to_contain_text("is unavailable")
    server.script = [{"text": "no plan", "wait_s": 1}, {"text": "Slowly."}]
    page.get_by_role("button", name="Try again").first.click()
    expect(page.locator(".answer .text")).to_have_text("Slowly.")
    ask(page, "And then?")
    expect(page.locator(".answer.finding")).to_have_count(2)
    assert {"role": "assistant", "content": "Slowly."} in server.requests[-1][2]["messages"]


def test_a_poll_that_fails_is_tried_again(page, serving, lobby):
    page.goto(serving(lobby).url)
    polls = []

    def fail_once(route):
        polls.append(route.request.method)
        route.abort() if polls[-2:] == ["POST", "GET"] else route.continue_()

    page.route("**/api/index", fail_once)
    page.get_by_role("button", name="Index for search").dblclick()
    expect(page.locator("#index-status")).to_contain_text("Indexed 1;")
    assert polls.count("POST") == 1


def test_without_the_token_a_page_asks_for_it(page, serving, lobby):
    page.goto(serving(lobby, token="open-sesame").url)
    page.get_by_label("Token").fill("wrong"), page.get_by_role("button").click()
    expect(page.get_by_text("That is not its token")).to_be_visible()
    page.get_by_label("Token").fill("open-sesame"), page.get_by_role("button").click()
    expect(page.locator("#title")).to_have_text("lobby.mp4")
