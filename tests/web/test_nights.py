"""A recorder's library in a real browser: cameras and nights, not files and days."""

import io
import re
import shutil
import time
from datetime import datetime, timedelta

import av
import pytest
from playwright.sync_api import expect

from longwatch import Library
from longwatch.library import PastAlert
from tests.asking.scripted import ColourModel
from tests.lectures.decks import lecture
from tests.support import numbered, srt, write
from tests.tracking.stage import Figure, filmed, pictures

expect.set_options(timeout=30_000)
ZONE = "Europe/Paris"
LATE = Figure("red", (6, -10, 100), (14, 330, 100))  # it is there at midnight
EARLY = Figure("blue", (1, -10, 140), (4, 330, 140))


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    frames = [*pictures(20, EARLY, LATE)]
    (folder / "door").mkdir()
    write(folder / "door/2026-03-05_23-59-50.mp4", frames[:100], fps=10)
    write(folder / "door/2026-03-06_00-00-00.mp4", frames[100:], fps=10)
    filmed(folder / "yard/2026-03-05_21-00-00.mp4", 6, EARLY)
    return folder


@pytest.fixture
def library(night, tmp_path, colours):
    shutil.copytree(night, tmp_path / "cams")
    (library := Library(tmp_path / "a.db")).index(tmp_path / "cams", time_zone=ZONE)
    return library


@pytest.fixture
def site(serving, library, tmp_path):
    return serving(tmp_path / "cams", library=library.path, time_zone=ZONE, model=ColourModel())


def test_a_visit_across_midnight_counts_once_and_plays_whole(page, site):
    page.goto(f"{site.url}/#day=2026-03-06")
    expect(page.locator("#day-summary")).to_have_text("No tracks in what was recorded")
    expect(page.locator(".lane .mark")).to_have_count(1)
    page.get_by_label("The day before").click()
    page.get_by_label("Camera").select_option("door")
    expect(page.locator("#day-tracks a")).to_contain_text(["23:59:5", "5 Mar, 23:59:5"])
    page.locator("#day-tracks a").last.click()
    expect(page.locator("#title")).to_have_text("2026-03-05_23-59-50.mp4")
    expect(page.locator("#clock")).to_contain_text("23:59:5")
    expect(page.locator("#clock")).to_contain_text(re.compile("00:00:0[12]"))
    expect(page.locator("#outline")).to_be_visible()
    expect(page.locator("#play")).to_have_text("Pause")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#title")).to_have_text("2026-03-05_23-59-50.mp4")
    page.go_back()
    expect(page.locator("#day")).to_be_visible()
    expect(page.get_by_label("Camera")).to_have_value("door")


def test_the_period_is_free_and_a_digest_stays_with_its_tracks(page, site):
    page.set_viewport_size({"width": 320, "height": 700})
    page.goto(site.url)
    page.get_by_label("Date").click(position={"x": 15, "y": 15})
    page.keyboard.type("03052026\n", delay=40)
    expect(page.locator("#day-title")).to_contain_text("5 March 2026")
    page.get_by_text("From and to").click()
    page.get_by_label("From").fill("2026-03-05T23:00")
    page.get_by_label("To", exact=True).fill("2026-03-06T01:00")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("#day-summary")).to_contain_text("2 tracks")
    expect(page.locator(".camera")).to_contain_text(["20 s recorded", "nothing recorded"])
    page.get_by_role("button", name="Make a digest").click()
    expect(page.locator("#digest")).to_be_visible()
    page.locator("#day-tracks a").first.click()
    expect(page.locator("#camera-lane .hours")).to_contain_text("6 Mar")
    assert page.locator("#position").bounding_box()["width"] > 200
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.go_back()
    expect(page.locator("#digest")).to_be_visible()
    page.get_by_label("The day after").click()
    expect(page.locator("#digest")).to_be_hidden()
    page.get_by_role("button", name="Last night").click()
    expect(page).to_have_url(re.compile("since="))


def test_the_lanes_tell_what_is_lacking_and_a_click_mends_it(page, site, library, night, tmp_path):
    def added(name):
        return shutil.copy(night / "yard/2026-03-05_21-00-00.mp4", tmp_path / f"cams/yard/{name}")

    library.index(added("2026-03-08_03-00-00.mp4"), tracks=False, time_zone=ZONE)
    page.goto(f"{site.url}/#day=2026-03-08")
    expect(page.locator("#day-summary")).to_have_text("Recorded, but indexed without tracks")
    added("2026-03-08_09-00-00.mp4")
    (tmp_path / "cams/yard/2026-03-08_15-00-00.mp4").write_text("broken")
    expect(page.locator("#day-summary")).to_have_text("Recorded, but not indexed yet")
    expect(page.locator(".lane .broken")).to_have_count(1)
    for count, kind in enumerate(["untracked", "unindexed"], 1):
        page.locator(f".lane .{kind}").click()
        expect(page.locator("#day-tracks a")).to_have_count(count)
        expect(page.locator("#cancel")).to_be_hidden()
    page.goto(f"{site.url}/#day={datetime.now() + timedelta(2):%Y-%m-%d}")
    expect(page.locator(".lane .future")).to_have_count(2)


def test_two_time_zones_share_one_named_axis_with_the_alerts(page, site, library, tmp_path):
    library.index(tmp_path / "cams/yard", time_zone="Europe/London")
    alert_at = datetime.fromisoformat("2026-03-05T21:00:02Z")
    library.note_alert(PastAlert(alert_at, "yard", "someone comes", True))
    page.goto(f"{site.url}/#day=2026-03-05&camera=yard")
    expect(page.locator(".zone")).to_have_text(ZONE)
    expect(page.locator("#day-tracks a")).to_contain_text("22:00:0")
    expect(page.locator(".lane .happening")).to_have_attribute("title", "22:00:02 someone comes")
    page.locator("#day-happenings a").click()
    expect(page.locator("#clock")).to_contain_text("22:00:0")


def test_a_zone_is_drawn_and_more_like_this_is_found(page, site, library):
    page.goto(f"{site.url}/#day=2026-03-05&camera=yard")
    page.get_by_role("button", name="More like this").click()
    expect(page.locator("#hits a")).to_have_count(2)
    page.locator("#day-tracks a").click()
    page.get_by_role("button", name="Draw a zone").click()
    page.get_by_label("The zone's name").fill("path")
    size = page.locator("#picture").bounding_box()
    for x, y in [(0.25, 0.5), (0.75, 0.5), (0.75, 0.99), (0.25, 0.99)]:
        page.locator("#picture").click(position={"x": x * size["width"], "y": y * size["height"]})
    page.get_by_role("button", name="Save the zone").click()
    expect(page.locator("#contents a")).to_contain_text("in path")
    (zone,) = library.zones
    assert zone.camera == "yard" and zone.points[1] == pytest.approx((0.75, 0.5), abs=0.01)
    page.get_by_label("Remove the zone path").click()
    expect(page.locator("#zone-names")).to_be_empty()


def test_two_tabs_keep_both_answers_whose_clip_crosses_the_join(browser, site):
    with browser.new_context() as context:
        tabs = [context.new_page() for _ in range(2)]
        for tab in tabs:
            tab.goto(site.url)
        for tab, colour in zip(tabs, ("blue", "red"), strict=True):
            tab.get_by_label("Question").fill(f"when | when is the [thing person in {colour}]?")
            tab.keyboard.press("Enter")
            expect(tab.locator(".answer .text").first).to_contain_text(colour)
            expect(tab.locator(".answer .confidence").first).to_contain_text("%")
        tabs[0].reload()
        expect(tabs[0].locator(".answer")).to_have_count(2)
        reply = site.http.get(tabs[0].locator(".save").first.get_attribute("href"))
    assert re.search(r"door_2026-03-05_23-59-5\d.mp4", reply.headers["content-disposition"])
    assert 10 < av.open(io.BytesIO(reply.content)).duration / 1e6 < 13


def test_a_file_that_is_still_being_written_plays_on(page, serving, tmp_path):
    whole = write(tmp_path / "whole.ts", [numbered(n) for n in range(120)], fps=10).read_bytes()
    (tmp_path / "live").mkdir()
    (growing := tmp_path / "live/a.ts").write_bytes(whole[: (third := len(whole) // 564 * 188)])
    page.goto(serving(growing.parent).url)
    expect(page.locator("#figures")).to_contain_text("Key frames")
    page.get_by_role("button", name="Play").click()
    with growing.open("ab") as file:
        file.write(whole[third:])
    expect(page.locator("#clock")).to_contain_text(re.compile(r"^0:0[6-9]"))
    expect(page.locator("#play")).to_have_text("Pause")


def test_a_file_that_is_cut_short_stops_at_its_true_end(page, serving, tmp_path):
    source, cut = av.open(filmed(tmp_path / "whole.mp4", 30, LATE)), tmp_path / "a.mp4"
    with source, av.open(cut, "w", options={"movflags": "faststart"}) as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.size):
            packet.stream = stream
            out.mux(packet)
    end = next(p.pos for p in av.open(cut).demux() if p.dts * p.time_base > 10)
    cut.write_bytes(cut.read_bytes()[:end])
    site = serving(cut)
    id = site.http.get("/api/videos").json()["videos"][0]["id"]
    assert site.http.get(f"/api/videos/{id}/preview?start_s=16").status_code == 416
    page.goto(f"{site.url}/#v={id}&t=8")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator("#clock")).to_have_text(re.compile(r"^0:(09|10)\.\d / 0:10"))
    expect(page.locator("#player-status")).to_be_empty()


def test_a_file_that_comes_back_is_as_it_was(page, serving, night, tmp_path):
    (tmp_path / "v").mkdir()
    video = tmp_path / "v/a.mp4"
    shutil.copy(night / "yard/2026-03-05_21-00-00.mp4", video)
    page.goto(serving(video.parent).url)
    expect(page.locator("#title")).to_have_text("a.mp4")
    for away in (tmp_path / "away.mp4", video.with_name("b.mp4")):
        video.rename(away)
        expect(page.locator("#videos-status")).to_contain_text("a.mp4")
        away.rename(video)
        expect(page.locator("#videos-status")).not_to_contain_text(re.compile("a.mp4 (is|was)"))
        expect(page.locator("#viewer #title")).to_have_text("a.mp4")
    shutil.copy(video, video.with_name("c.mp4"))
    expect(page.locator("#videos a")).to_have_count(2)
    page.locator("#contents a").click()
    expect(page.locator("#clock")).to_contain_text(re.compile(r"^0:0[2-6]"))


def test_a_link_keeps_its_place_through_a_token_and_a_restart(page, serving, library):
    first = serving(library=library.path, token="one")
    page.goto(f"{first.url}/#day=2026-03-05&camera=yard")
    for token in ("one", "two"):
        page.get_by_label("Token").fill(token), page.get_by_role("button").click()
        expect(page.get_by_label("Camera")).to_have_value("yard")
        if token == "one":
            first.server.should_exit = True
            expect(page.locator("#videos-status")).to_contain_text("cannot be reached")
            time.sleep(0.5)
            serving(library=library.path, token="two", port=int(first.url.rpartition(":")[2]))


@pytest.mark.weights
def test_a_talk_has_a_transcript_that_follows_and_its_slides_are_searched(page, serving, tmp_path):
    video = lecture(tmp_path)
    srt(video.with_suffix(".srt"), (0, 4, "Welcome to biology."), (5, 12, "A wall holds a cell."))
    page.goto(serving(video).url)
    page.locator("#transcript a").last.click()
    expect(page.locator("#transcript [aria-current]")).to_contain_text("A wall holds a cell.")
    expect(page.locator("#chapters a").first).to_be_visible()
    page.get_by_role("searchbox", name="Search").fill("pectin"), page.keyboard.press("Enter")
    page.get_by_role("button", name="Index for search").click()
    expect(page.locator(".hit").first).to_contain_text("written", timeout=90_000)
