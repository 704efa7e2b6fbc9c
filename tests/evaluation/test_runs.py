import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from longwatch import OptionError, VideoError, ablate, evaluate_qa
from tests.support import run_cli, srt
from tests.tuning.adapters import adapted


def add(questions, **row):
    questions.write_text(f"{questions.read_text()}\n{json.dumps(row)}")


def test_scores_by_task_and_duration(questions, seer, tmp_path):
    scores = evaluate_qa(questions, out=tmp_path / "out")
    assert (scores.overall.right, scores.overall.questions) == (4, 4)
    assert (scores.order.right, scores.order.questions) == (1, 1)
    assert list(scores.by_task) == ["order", "what"] and list(scores.by_duration) == ["short"]
    assert len(seer.watched) == 2  # once a video
    assert scores.costs.prefill_s >= scores.costs.visual_tokens / 10  # though it was shared
    assert json.loads((tmp_path / "out/scores.json").read_text())["overall"]["accuracy"] == 1


def test_unparsed_and_missing_count_as_wrong_and_apart(questions, footage, seer, tmp_path):
    asked = {"question": "Which?", "answer": "A"}
    add(questions, video=str(footage / "forward.mp4"), options=["green", "white"], **asked)
    add(questions, video="late.mp4", options=["red", "white"], **asked)
    scores = evaluate_qa(questions, out=tmp_path / "out")
    assert (scores.overall.right, scores.overall.questions) == (4, 6)
    assert (scores.unparsed, scores.failed) == (1, 1) and "late.mp4" in scores.errors[0]
    assert [each.result for each in scores.outcomes[-2:]] == ["unparsed", "failed"]

    shutil.copy(footage / "forward.mp4", tmp_path / "late.mp4")
    scores = evaluate_qa(questions, out=tmp_path / "out")
    assert (scores.overall.right, scores.failed, len(seer.prompts)) == (5, 0, 6)


def test_no_video_at_all_is_an_error(tmp_path, seer):
    (tmp_path / "q.csv").write_text("video,question,answer\ngone.mp4,Who?,Al")
    with pytest.raises(VideoError, match=r"--videos.*gone\.mp4 does not exist"):
        evaluate_qa(tmp_path / "q.csv", out=tmp_path / "out")


def test_an_interrupted_run_goes_on(questions, seer, tmp_path):
    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate_qa(questions, out=tmp_path / "out", progress=interrupt)
    journal = tmp_path / "out/replies.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    resumed = evaluate_qa(questions, out=tmp_path / "out")
    assert len(seer.prompts) == 5 and evaluate_qa(questions, out=tmp_path / "out") == resumed
    assert resumed.outcomes == evaluate_qa(questions, out=tmp_path / "whole").outcomes
    with pytest.raises(OptionError, match="another max_frames"):
        evaluate_qa(questions, out=tmp_path / "out", max_frames=2)


def test_shards_are_put_together_without_asking_again(questions, footage, seer, tmp_path):
    shutil.copy(footage / "forward.mp4", tmp_path / "third.mp4")
    add(questions, video="third.mp4", question="Which?", options=["red", "white"], answer="B")
    parts = [evaluate_qa(questions, out=tmp_path / "out", shard=f"{n}/2") for n in (1, 2)]
    assert [part.overall.questions for part in parts] == [4, 1]
    whole = evaluate_qa(questions, out=tmp_path / "out")
    assert (whole.overall.right, whole.overall.questions, len(seer.prompts)) == (4, 5, 5)


def test_replies_of_format_1_are_still_read(seer, tmp_path):
    shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "out")
    scores = evaluate_qa(tmp_path / "out/questions.csv", out=tmp_path / "out")
    assert scores.overall.accuracy == 1 and scores.costs.visual_tokens == 128


@pytest.mark.parametrize("subtitles", [False, True])
def test_subtitles_reach_the_model_only_when_asked_for(footage, seer, tmp_path, subtitles):
    shutil.copy(footage / "forward.mp4", tmp_path / "a.mp4")
    shutil.copy(footage / "forward.mp4", tmp_path / "b.mp4")
    srt(tmp_path / "a.srt", (3, 5, "Here comes the parcel."))
    srt(tmp_path / "other.srt", (7, 9, "The parcel is late."))
    rows = "a.mp4,When is the parcel?,3,\nb.mp4,When is the parcel?,7,other.srt"
    (tmp_path / "q.csv").write_text(f"video,question,answer,subtitles\n{rows}")
    evaluate_qa(tmp_path / "q.csv", out=tmp_path / "out", subtitles=subtitles)
    for prompt, words, stamp in zip(seer.prompts, ("comes", "late"), ("0:03", "0:07"), strict=True):
        assert (words in prompt) == (f"[{stamp}]" in prompt) == subtitles


EVERY_ROW = ["no-frames,1-fps,0.2-fps,uniform,cosine,adaptive-1d,adaptive-3d"]


def test_the_ablation_shows_what_a_fixed_rate_misses(questions, seer, tmp_path):
    result = ablate(questions, out=tmp_path / "out", likelihood=False, rows=EVERY_ROW)
    rows = {row.name: row for row in result.rows}
    tokens = {name: row.visual_tokens for name, row in rows.items()}
    assert [tokens[n] for n in ("no-frames", "1-fps-in-full", "1-fps", "0.2-fps")] == [
        0,
        300,
        120,
        60,
    ]
    assert tokens["uniform"] == tokens["default"] == tokens["adaptive-3d"]
    assert rows["default"].order.accuracy == 1 and rows["1-fps"].overall.accuracy == 0
    assert [row.name for row in result.rows if row.extrapolated] == ["1-fps-in-full"]
    assert "| 1 fps, in full | 300 | 30.0 † |" in result.table.read_text() and not result.warnings
    assert Image.open(result.plot).width > 500

    asked = len(seer.prompts)
    assert ablate(questions, out=tmp_path / "out", likelihood=False, rows=EVERY_ROW) == result
    assert len(seer.prompts) == asked


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_5_vl"])
def test_every_row_runs_on_a_local_model(questions, tiny_models, colours, tmp_path, family):
    options = {"model": tiny_models[family], "context_frames": 3, "rows": EVERY_ROW}
    result = ablate(questions, out=tmp_path, **options)
    assert len(result.rows) == 9 and not any(row.unparsed or row.failed for row in result.rows)


def test_the_usual_rows_share_one_adapter(questions, tiny_models, tmp_path):
    model = adapted(tiny_models["smolvlm"], tmp_path / "tuned")
    *fixed, in_1d, in_3d = ablate(questions, out=tmp_path, model=model, context_frames=3).rows
    assert [row.name for row in fixed] == ["1-fps-in-full", "1-fps", "0.2-fps"]
    assert in_1d.visual_tokens == in_3d.visual_tokens and not in_1d.failed


def test_both_commands_on_a_server(questions, server, tiny_clip, tmp_path):
    common = [questions, "--base-url", server.url, "--model", "any", "--json"]
    done = run_cli("evaluate-qa", *common, "--out", tmp_path / "qa", "--no-relevance")
    assert json.loads(done.stdout)["unparsed"] == 4, done.stderr
    options = ["--row", "no-frames", "--embedding-model", tiny_clip]
    done = run_cli("ablate", *common, "--out", tmp_path / "table", *options)
    assert [row["name"] for row in json.loads(done.stdout)["rows"]] == ["no-frames", "default"]
    done = run_cli("evaluate-qa", *common, "--out", tmp_path / "qa", "--shard", "0/2")
    assert done.returncode == 2 and "--shard takes K/N" in done.stderr
