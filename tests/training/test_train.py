import json
import shutil
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import longwatch
from longwatch import OptionError, TrainingError, VideoError
from longwatch.learning.training import checkpoint
from longwatch.learning.training.clips import Clips
from longwatch.learning.training.objectives import Classify, Reconstruct
from longwatch.learning.training.optimiser import create_optimiser, rate_at
from longwatch.learning.training.settings import Schedule
from longwatch.nn import create_model, load_model
from longwatch.nn.official import official_name
from tests.support import run_cli, showing


def weights(folder):
    return torch.cat([each.flatten() for each in load_model(folder).state_dict().values()])


def stop_at(step):
    def progress(stage, done, total):
        if stage.startswith("Training") and done == step:
            raise KeyboardInterrupt

    return progress


def test_it_learns_direction_and_every_tool_agrees(clips, tiny, tmp_path):
    options = {"epochs": 60, "lr": 5e-3, "rand_ops": 0, "crop_area": 0.9}
    run = longwatch.train(clips, out=tmp_path / "m", **tiny | options)
    assert (run.classes, run.training_clips, run.validation_top1) == (["down", "up"], 10, 1)
    assert longwatch.classify(clips / "up" / "0.mp4", model=run.model).labels[0].label == "up"

    (tmp_path / "test.txt").write_text(f"{clips}/up/0.mp4 1\n{clips}/up/1.mp4 0\ngone.mp4 1\n")
    result = longwatch.evaluate(run.model, tmp_path / "test.txt", plot=tmp_path / "c.png")
    assert (result.top1, result.top5, result.confusion) == (1 / 3, 2 / 3, [[0, 1], [0, 1]])
    assert [(each.clips, each.top1) for each in result.classes] == [(1, 0), (2, 0.5)]
    assert "gone.mp4" in result.warnings[0] and result.plot.read_bytes().startswith(b"\x89PNG")

    logs = EventAccumulator(str(run.model / "logs")).Reload()
    assert len(logs.Scalars("training/loss")) == run.steps
    assert logs.Scalars("validation/top1")[-1].value == 1


@pytest.mark.parametrize("options", [{"block": "mlp"}, {"mask_ratio": 0.5, "accumulate": 2}])
def test_a_resumed_run_equals_an_uninterrupted_one(clips, tiny, tmp_path, options):
    options = tiny | options | {"checkpoint_s": 0}
    whole = longwatch.train(clips, out=tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        longwatch.train(clips, out=tmp_path / "cut", progress=stop_at(5), **options)
    resumed = longwatch.train(clips, out=tmp_path / "cut", **options | {"loaders": 1})
    assert (resumed.resumed_from, resumed.history) == (4, whole.history)
    assert torch.equal(weights(whole.model), weights(resumed.model))


def test_a_checkpoint_of_format_1_resumes(clips, tiny, tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.safetensors"), tmp_path / checkpoint.NAME)
    recipe = Path(__file__).with_name("format-1.toml")
    run = longwatch.train(clips, out=tmp_path, recipe=recipe)
    assert (run.resumed_from, run.steps, len(run.history)) == (4, 12, 4)


def test_a_failed_write_leaves_the_checkpoint_before_it(clips, tiny, tmp_path, monkeypatch):
    run = longwatch.train(clips, out=tmp_path, **tiny)

    def half(tensors, path, about):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(checkpoint, "save_file", half)
    with pytest.raises(OSError):
        longwatch.train(clips, out=tmp_path, resume=True, **tiny | {"epochs": 9})
    assert checkpoint.read(tmp_path).step == run.steps and not list(
        tmp_path.glob(".longwatch-partial*")
    )


def test_another_run_is_never_overwritten_unasked(clips, tiny, tmp_path):
    before = weights(longwatch.train(clips, out=tmp_path, **tiny).model)
    with pytest.raises(OptionError, match=r"other lr\. Give --resume"):
        longwatch.train(clips, out=tmp_path, **tiny, lr=0.5)
    with pytest.raises(OptionError, match=r"other depth\. Give --overwrite"):
        longwatch.train(clips, out=tmp_path, resume=True, **tiny | {"depth": 1})
    with pytest.raises(OptionError, match="other init"):
        longwatch.train(clips, out=tmp_path, init=tmp_path, **tiny)
    (tmp_path / checkpoint.NAME).unlink()
    with pytest.raises(OptionError, match="exists"):
        longwatch.train(clips, out=tmp_path, **tiny)
    assert torch.equal(before, weights(tmp_path))


def test_two_processes_with_accumulation_equal_one(clips, tiny, tmp_path):
    options = tiny | {"drop_path": 0, "batch_size": 5, "block": "joint", "head_width": 8}
    alone = longwatch.train(clips, out=tmp_path / "one", **options)
    sets = [f"--set={k}={v}" for k, v in options.items() if k not in ("recipe", "device")]
    flags = ["--recipe=scratch", "--device=cpu", "--processes=2", "--set=accumulate=2", "--json"]
    done = run_cli("train", clips, "--out", tmp_path / "two", *sets, *flags)
    assert done.returncode == 0, done.stderr
    last = json.loads(done.stdout)["history"][-1]
    assert last["validation_loss"] == pytest.approx(alone.history[-1].validation_loss, abs=1e-4)
    assert (weights(tmp_path / "one") - weights(tmp_path / "two")).abs().mean() < 1e-5


def test_two_processes_say_a_mistake_once(tmp_path):
    flags = ["--out", tmp_path, "--device=cpu", "--processes=2"]
    done = run_cli("train", tmp_path / "absent $$1", *flags)
    assert (done.returncode, done.stderr.count("absent $$1")) == (2, 1), done.stderr
    assert done.stderr.startswith("error: ") and done.stderr.count("\n") == 1, done.stderr


def test_divergence_is_diagnosed_and_the_last_good_state_goes_on(clips, tiny, tmp_path):
    with pytest.raises(TrainingError, match=r"not finite at step \d+.*rate was.*is kept.*--lr"):
        longwatch.train(clips, out=tmp_path, **tiny, lr=1e12)
    assert not (tmp_path / "model.safetensors").exists()
    run = longwatch.train(clips, out=tmp_path, resume=True, **tiny, lr=1e-3)
    assert weights(run.model).isfinite().all()


def test_unreadable_clips_are_all_listed_first(clips, tiny, tmp_path):
    data = shutil.copytree(clips, tmp_path / "data")
    (data / "up" / "0.mp4").write_text("text"), (data / "down" / "9.mp4").touch()
    with pytest.raises(VideoError, match=r"(?s)2 of the clips.*down/9.mp4 is empty.*up/0.mp4"):
        longwatch.train(data, out=tmp_path / "m", progress=stop_at(1), **tiny)
    run = longwatch.train(data, out=tmp_path / "m", skip_unreadable=True, **tiny)
    assert (len(run.unreadable), run.training_clips + run.validation_clips) == (2, 11)


def test_clips_are_decoded_once(clips, tiny, tmp_path, monkeypatch):
    longwatch.train(clips, out=tmp_path / "a", **tiny)
    monkeypatch.setattr(Clips, "_decode", None)
    options = {"precision": "bf16", "gradient_checkpointing": True, "validation": clips}
    run = longwatch.train(clips, out=tmp_path / "b", **tiny, **options)
    assert (run.training_clips, run.validation_clips) == (12, 12) and "flatter" in run.warnings[0]


def test_pretraining_gives_a_start_for_fine_tuning(clips, tiny, tmp_path):
    options = tiny | {"recipe": "pretrain", "epochs": 15, "patch_size": 8, "window_s": 0.2}
    run = longwatch.train(clips, out=tmp_path / "p", **options)
    assert run.training_clips + run.validation_clips == 24
    assert run.history[-1].validation_loss < 0.8 * run.history[0].validation_loss
    tuned = longwatch.train(clips, out=tmp_path / "f", init=run.model, epochs=1, device="cpu")
    before, after = (load_model(each.model) for each in (run, tuned))
    assert torch.allclose(before.pos_embed, after.pos_embed, atol=1e-3) and after.labels


def test_what_is_masked_cannot_be_seen():
    model = create_model("videomamba-tiny", width=8, depth=1, num_classes=0, image_size=32)
    shown = []
    model.patch_embed.register_forward_pre_hook(lambda _, given: shown.append(given[0]))
    batch = {"clip": torch.ones(1, 3, 2, 32, 32), "times": None, "seed": torch.tensor([1])}
    Reconstruct(model, 0.75)(batch)
    assert shown[0].mean() == 0.25 and torch.equal(shown[0][:, :, 0], shown[0][:, :, 1])


def test_an_official_checkpoint_gets_a_new_head(clips, tmp_path):
    model = create_model("videomamba-tiny", width=16, depth=2, image_size=32, num_frames=2)
    state = {official_name(name): tensor for name, tensor in model.state_dict().items()}
    torch.save({"model": state}, tmp_path / "k400.pth")
    run = longwatch.train(
        clips, out=tmp_path / "m", init=tmp_path / "k400.pth", epochs=1, num_frames=4
    )
    shape = load_model(run.model).architecture
    assert (shape.num_classes, shape.num_frames, shape.width) == (2, 4, 16)
    with pytest.raises(OptionError, match="Give one as --init"):
        longwatch.train(clips, out=tmp_path / "n", recipe="finetune")


def test_quick_reads_key_frames_and_their_times(colours, tmp_path, monkeypatch):
    """The classes show the same two things in the same order. Only the wait differs."""
    for seed in range(5):
        for name, wait_s in (("soon", 3), ("late", 18)):
            events = ("red", 2 + seed, 3 + seed), ("blue", 3 + seed + wait_s, 4 + seed + wait_s)
            showing(tmp_path / "data" / name / f"{seed}.mp4", *events, seed=seed)
    run = longwatch.train(tmp_path / "data", out=tmp_path / "m", encoder="colours")
    new = showing(tmp_path / "new.mp4", ("red", 5, 6), ("blue", 23, 24), seed=9)
    assert run.validation_top1 == 1
    assert longwatch.classify(new, model=run.model).labels[0].label == "late"
    assert "look much like other footage" in run.warnings[-1]  # in any three seconds
    assert len(longwatch.classify(new, model=load_model(run.model), timeline=True).segments) >= 2
    monkeypatch.delattr("longwatch.classifying.keyframes.motion_features")  # it is cached by now
    assert longwatch.classify(new, model=run.model).labels[0].label == "late"


def test_find_lr(clips, tiny, tmp_path):
    found = longwatch.find_lr(clips, out=tmp_path, **tiny)
    assert 1e-7 < found.lr <= 0.1 and [each.name for each in tmp_path.glob("*.*")] == [
        "find-lr.png"
    ]


def test_decay_and_rates():
    model = create_model("hybrid-tiny", width=32, depth=4, image_size=32)
    schedule = Schedule(layer_decay=0.5, lr=1, warmup=0.1)
    groups = create_optimiser(Classify(model, 0), schedule).param_groups
    of = {
        name: next(
            (g["scale"], g["weight_decay"]) for g in groups if any(p is q for q in g["params"])
        )
        for name, p in model.named_parameters()
    }
    assert (of["head.weight"], of["layers.3.expand.weight"]) == ((1, 0.05), (0.5, 0.05))
    assert of["patch_embed.weight"] == (0.5**5, 0.05)
    exempt = ("norm", "bias", "pos_embed", "time_encoding", "cls_token", "A_log", ".D")
    assert all(
        (decay == 0) == any(part in name for part in exempt) for name, (_, decay) in of.items()
    )
    rates = [rate_at(step, 100, schedule) for step in (0, 9, 10, 55, 99)]
    assert rates == pytest.approx([0.1, 1, 1, 0.5, 0], abs=1e-3)
