"""From a recipe and clips to a model, and the views that it is trained and validated on."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from safetensors.torch import save

from longwatch.common.files import AnyPath
from longwatch.common.progress import Progress
from longwatch.errors import OptionError, VideoError
from longwatch.learning.training.batches import ClipDataset
from longwatch.learning.training.clips import ClipReport, Clips, in_windows
from longwatch.learning.training.examples import Example, Warn, classes_of, key_of, read_examples
from longwatch.learning.training.features import model_over_features
from longwatch.learning.training.hardware import accelerated
from longwatch.learning.training.objectives import Classify, Objective, Reconstruct
from longwatch.learning.training.optimiser import create_optimiser
from longwatch.learning.training.recipe import load_recipe
from longwatch.learning.training.settings import Recipe, RecipeKeywords, Schedule
from longwatch.learning.training.split import split
from longwatch.nn import VideoModel, load_model, save_model
from longwatch.nn.architecture import Architecture, Preprocessing

_ADAPTABLE = ("num_frames", "image_size", "drop_path")
_FRAMES_FOR_AN_IMAGE_MODEL = 8
_KEY_FRAMES = 32  # at most, for a checkpoint that was trained on shorter clips


class TrainingKeywords(RecipeKeywords, total=False):
    """The keywords of `train` and `find_lr`: any key of a recipe, and these."""

    recipe: AnyPath | None
    init: AnyPath | None
    validation: AnyPath | None
    background: AnyPath | None
    skip_unreadable: bool
    on_warning: Warn


_NOT_IN_A_RECIPE = TrainingKeywords.__annotations__.keys() - RecipeKeywords.__annotations__.keys()


@dataclass(frozen=True)
class Experiment:
    recipe: Recipe
    accelerator: Accelerator
    objective: Objective
    training: ClipDataset
    validation: ClipDataset
    unreadable: list[str]
    warnings: list[str]
    init: str | None  # a digest of the weights that it starts from
    background: list[Example]

    @property
    def schedule(self) -> Schedule:
        return self.recipe.training

    def create_optimiser(self) -> torch.optim.Optimizer:
        return create_optimiser(self.objective, self.schedule)

    def save(self, folder: Path) -> None:
        self.objective.model.untrained = False
        save_model(self.objective.model, folder)

    def identity(self) -> dict[str, Any]:
        """The settings and data that a checkpoint must match for this run to resume from it."""
        model = self.objective.model
        clips = [(each.video.name, each.label, each.start_s) for each in self.training.examples]
        sizes = [(each.video.stat().st_size, each.end_s) for each in self.training.examples]
        return {
            **asdict(model.architecture),
            **asdict(model.preprocessing),
            **asdict(self.recipe.augment),
            **asdict(self.recipe.training),
            "stored_frames": self.recipe.data.stored_frames,
            "init": self.init,
            "classes": model.labels,
            "clips": hashlib.sha256(json.dumps(clips).encode()).hexdigest(),
            "clip sizes": hashlib.sha256(json.dumps(sizes).encode()).hexdigest(),
        }


@contextmanager
def prepared(
    data: AnyPath, options: TrainingKeywords, device: str | None, progress: Progress
) -> Iterator[Experiment]:
    """The experiment that `options` describe. It can be run until the block ends."""
    default = "quick" if options.get("init") is None else "finetune"
    changes = {key: value for key, value in options.items() if key not in _NOT_IN_A_RECIPE}
    recipe = load_recipe(options.get("recipe") or default, changes, default)
    with accelerated(device, recipe.training.precision) as accelerator, torch.random.fork_rng([]):
        yield _prepare(data, recipe, options, accelerator, progress)


def _prepare(
    data: AnyPath,
    recipe: Recipe,
    options: TrainingKeywords,
    accelerator: Accelerator,
    progress: Progress,
) -> Experiment:
    validation, init = options.get("validation"), options.get("init")
    labelled, warnings = not recipe.training.mask_ratio, list[str]()
    examples = read_examples(data, labelled=labelled, warn=warnings.append)
    held = [] if validation is None else _held_out(validation, examples, labelled, warnings)
    background, ordinary = options.get("background"), list[Example]()
    if background is not None:
        if not (labelled and recipe.data.spotter):
            raise OptionError("--background is for a spotter. Give --set spotter=true too.")
        ordinary = read_examples(background, labelled=False, warn=warnings.append)
    start = None if init is None else load_model(init)
    architecture, preprocessing = _model_settings(recipe, start, warnings)
    if recipe.data.window_s:
        examples, held = (in_windows(each, recipe.data.window_s) for each in (examples, held))

    count = architecture.num_frames
    count = count if preprocessing.key_frames else max(recipe.data.stored_frames, count)
    place = accelerator.device
    device = str(place) if place.type == "cuda" else place.type
    clips = Clips(preprocessing, architecture.image_size, count, device)
    checked = _check(clips, [*examples, *held], accelerator, progress)
    unreadable = list(dict.fromkeys(n for c in checked.values() if not c.frames for n in c.notes))
    if unreadable and not options.get("skip_unreadable"):
        heading = f"{len(unreadable)} of the clips cannot be read. Mend or remove them, or give "
        raise VideoError("\n  ".join([f"{heading}--skip-unreadable.", *unreadable]))
    warnings += [f"Left out: {each}" for each in unreadable]
    warnings += [note for each in checked.values() if each.frames for note in each.notes]
    if not clips.can_keep(total_bytes := sum(each.size_bytes for each in checked.values())):
        warnings.append(
            f"The decoded clips take {total_bytes / 1e6:,.0f} MB, so some are decoded again in "
            "every epoch. Raise LONGWATCH_CACHE_MB over that, or lower stored_frames."
        )

    classes = classes_of(examples)
    examples, held = ([each for each in part if checked[each].frames] for part in (examples, held))
    if lost := set(classes) - {each.label for each in examples}:
        raise OptionError(f"No clip of {min(lost) or 'the data'!r} can be read.")
    if labelled and len(classes) < 2:
        if not recipe.data.spotter:
            raise OptionError(
                f"Every clip is {classes[0]!r}. Add another class, or give --set spotter=true."
            )
        recipe = replace(recipe, training=replace(recipe.training, epochs=1, min_steps=0))
    if validation is None:
        examples, held = split(examples, recipe.data.validation_share, recipe.training.seed)
        if recipe.data.validation_share and not held:
            warnings.append("There are too few clips or groups to hold any out for validation.")

    sizes: dict[str, Any] = {"num_classes": len(classes) if labelled else 0}
    if preprocessing.key_frames:  # any more would only be repeats
        sizes["num_frames"] = max(checked[each].frames for each in [*examples, *held])
    torch.manual_seed(recipe.training.seed)
    if start is not None:
        model = start.adapted(**{name: getattr(architecture, name) for name in _ADAPTABLE} | sizes)
    elif preprocessing.encoder:
        shape = replace(architecture, **sizes)
        model = model_over_features(shape, examples, clips, classes, preprocessing.encoder, device)
    else:
        model = VideoModel(replace(architecture, **sizes))
    model.preprocessing, model.labels = preprocessing, classes if labelled else None
    model.gradient_checkpointing = recipe.training.gradient_checkpointing

    blank = model.feature_mean.clone() if preprocessing.encoder else None
    numbers, seed = {name: index for index, name in enumerate(classes)}, recipe.training.seed
    views = ClipDataset(examples, numbers, clips, model.architecture, recipe.augment, seed, blank)
    objective: Objective = Classify(model, recipe.training.label_smoothing)
    objective = objective if labelled else Reconstruct(model, recipe.training.mask_ratio)
    validating = replace(views, examples=held, augment=None)
    digest = None if start is None else _digest(start)
    if on_warning := options.get("on_warning"):
        for warning in warnings:
            on_warning(warning)
    return Experiment(
        recipe, accelerator, objective, views, validating, unreadable, warnings, digest, ordinary
    )


def _digest(model: VideoModel) -> str:
    weights = {name: each.contiguous() for name, each in model.state_dict().items()}
    return hashlib.sha256(save(weights)).hexdigest()


def _held_out(
    source: AnyPath, training: Sequence[Example], labelled: bool, warnings: list[str]
) -> list[Example]:
    held = read_examples(source, labelled=labelled, warn=warnings.append)
    names = {key_of(each.label): each.label for each in training}
    if unknown := [each.label for each in held if key_of(each.label) not in names]:
        raise OptionError(f"{source} has the class {unknown[0]!r}, which the training data lacks.")
    videos, groups = {each.video.resolve() for each in training}, {each.group for each in training}
    if leaks := sum(each.video.resolve() in videos or each.group in groups - {""} for each in held):
        warnings.append(
            f"{leaks} validation clips, or their groups, are in the training data too, so "
            "validation will flatter the model."
        )
    return [replace(each, label=names[key_of(each.label)]) for each in held]


def _model_settings(
    recipe: Recipe, start: VideoModel | None, warnings: list[str]
) -> tuple[Architecture, Preprocessing]:
    if start is None:
        if not {"width", "depth"} <= recipe.model.keys():
            raise OptionError("This recipe starts from a checkpoint. Give one as --init.")
        key_frames, encoder = recipe.data.key_frames, recipe.data.encoder or None
        preprocessing = Preprocessing(antialias=True, key_frames=key_frames, encoder=encoder)
        return Architecture(**recipe.model), preprocessing
    own, wanted = start.architecture, dict(recipe.model)
    if recipe.data.encoder and recipe.data.encoder != start.preprocessing.encoder:
        raise OptionError("This recipe's encoder is not the checkpoint's. Use --recipe finetune.")
    if own.features and recipe.training.mask_ratio:
        raise OptionError("mask_ratio reconstructs pixels, and this checkpoint reads features.")
    if own.num_frames == 1:
        wanted.setdefault("num_frames", _FRAMES_FOR_AN_IMAGE_MODEL)
    if start.preprocessing.key_frames:
        wanted.setdefault("num_frames", max(own.num_frames, _KEY_FRAMES))
    if own.features:
        wanted.pop("image_size", None)
    fixed = [k for k, v in wanted.items() if k not in _ADAPTABLE and v != getattr(own, k)]
    if recipe.data.key_frames and not start.preprocessing.key_frames:
        fixed.append("key_frames")
    if fixed:
        warnings.append(f"The model's shape is that of --init, so {', '.join(fixed)} is not used.")
    return replace(own, **{k: wanted[k] for k in _ADAPTABLE if k in wanted}), start.preprocessing


def _check(
    clips: Clips, examples: Sequence[Example], accelerator: Accelerator, progress: Progress
) -> dict[Example, ClipReport]:
    """Each process reads its share into the cache."""
    own = list(dict.fromkeys(examples))[accelerator.process_index :: accelerator.num_processes]
    found = dict(gather_object(list(zip(own, clips.check(own, progress), strict=True))))
    return {example: found[example] for example in examples}
