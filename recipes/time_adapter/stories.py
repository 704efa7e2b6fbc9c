"""Fits the parts that find an event among the frames, on real clips that are cut together."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from rich.progress import track
from torch import Tensor

from benchmarks.labelled import msrvtt_more
from benchmarks.tuning import key_frames
from longwatch.common.cache import Cache
from longwatch.llm import Footage, TimedImage
from longwatch.llm.smolvlm.model import SmolVLM
from longwatch.llm.smolvlm.time_adapter import LAYERS, TimeAdapter, values_of_events
from longwatch.llm.smolvlm.time_adapter.frames import PictureLayout
from longwatch.llm.smolvlm.time_adapter.matching import DIRECTIONS, Whitening
from longwatch.llm.smolvlm.time_adapter.reading import Comparison
from longwatch.llm.smolvlm.time_adapter.timing import Timing

# Each story's clips, its frames, and whether a still scene shows between the clips.
SHAPES = {
    "short": (3, 8, False),
    "middling": (6, 16, False),
    "quiet": (8, 44, True),
    "busy": (28, 64, False),
}
TRAINING = {"short": 8, "middling": 6, "quiet": 3, "busy": 4}
CHECKING = {"short": 8, "quiet": 3, "busy": 2}
FRAMES_A_CLIP, ABSENT, SHRINKAGE, DECAY = 2, 8, 1.0, 1e-5


@dataclass(frozen=True)
class Story:
    """`owners` has each frame's event, or −1. The last `ABSENT` of `events` are not shown."""

    shape: str
    events: list[Tensor]
    tokens: Tensor
    layout: PictureLayout
    owners: Tensor
    lengths_s: Tensor


def stories(is_tested: bool, model: SmolVLM) -> Iterator[Story]:
    rng, clips, cache = np.random.default_rng(int(is_tested)), msrvtt_more(is_tested), Cache()
    words = values_of_events([text for _, text in clips], model.vocabulary, model.decoder)
    shapes = [x for x, count in (CHECKING if is_tested else TRAINING).items() for _ in range(count)]
    for shape in track(shapes, "Reading stories"):
        count, frames, has_rest = SHAPES[shape]
        *chosen, rest = rng.permutation(len(clips))[: count + ABSENT + 1].tolist()
        lengths_s = 30 * 3 ** rng.uniform(-1, 1, count)
        weights = lengths_s**0.7 * rng.lognormal(0, 0.4, count)  # a sampler favours what moves
        counts, now_s = 1 + rng.multinomial(frames - count, weights / weights.sum()), 0.0
        shown = list[tuple[int, float, int, int]]()  # an owner, a time, a clip and its frame
        for owner, (length_s, taken) in enumerate(zip(lengths_s, counts, strict=True)):
            if has_rest:
                shown.append((-1, now_s, rest, 0))
                now_s += rng.uniform(20, 300)
            shares = np.sort(rng.random(taken))
            shares[0] *= rng.random() < 0.4  # mostly it catches the start
            times_s = (now_s + length_s * shares).round(2).tolist()
            shown += [(owner, t, chosen[owner], n) for n, t in enumerate(times_s)]
            now_s += length_s
        if (entry := cache.get(*(key := (*model.cache_key, LAYERS, shown)))) is None:
            own = [(t, key_frames(clips[c][0], FRAMES_A_CLIP).frames, n) for _, t, c, n in shown]
            pictures = [TimedImage(t, images[n % len(images)]) for t, images, n in own]
            values = model.watch(Footage(pictures, now_s)).image_values()
            cache.put(entry := {"values": values.half().numpy()}, *key)
        tokens, times_s = torch.from_numpy(entry["values"]), torch.tensor([x[1] for x in shown])
        spans_s = times_s.double().diff(append=torch.tensor([now_s])).clamp(min=0.01)
        layout = PictureLayout(
            torch.arange(len(tokens)).view(len(shown), -1), times_s.double(), spans_s
        )
        owners, events = torch.tensor([x[0] for x in shown]), [words[n] for n in chosen]
        yield Story(shape, events, tokens.float(), layout, owners, torch.tensor(lengths_s))


def _fit_whitening(whitening: Whitening, values: Tensor) -> None:
    by_layer = values.std(0).view(len(LAYERS), -1)
    whitening.mean.copy_(values.mean(0))
    whitening.scale.copy_(by_layer.mean(1, keepdim=True).expand_as(by_layer).flatten())
    variances, directions = torch.linalg.eigh((values / whitening.scale).T.cov())
    padded = variances[-DIRECTIONS:] + SHRINKAGE * variances.mean()
    whitening.directions.copy_(
        directions[:, -DIRECTIONS:] * (1 - (padded[0] / padded).sqrt()).sqrt()
    )


def _loss(timing: Timing, story: Story, likeness: Tensor, distances: Tensor) -> Tensor:
    """For which frames go together, where each event is, whether it is there, and its length."""
    owners, count, same = story.owners, len(story.lengths_s), timing.same_scene(distances)
    is_same, is_own = owners[:, None] == owners, torch.arange(count)[:, None] == owners
    loss = F.binary_cross_entropy(same, is_same.float()) * len(owners) / 4
    odds = timing.odds(likeness, same)
    totals = odds.sum(1).log()
    loss = loss + (totals[:count] - (odds[:count] * is_own).sum(1).log()).mean()
    loss = loss + (F.softplus(-totals[:count]).mean() + F.softplus(totals[count:]).mean()) / 2
    true_s = story.lengths_s[owners]
    is_longer = (true_s[:, None] > true_s) & (owners[:, None] >= 0) & (owners >= 0)
    return loss - timing.wins("longest", same, story.layout)[is_longer].log().mean()


def _comparisons(story: Story) -> Iterator[tuple[str, Comparison]]:
    """The first answer of each is the true one."""
    count, lengths_s = len(story.lengths_s), story.lengths_s
    for a, b in itertools.permutations(range(count), 2):
        if a < b:
            yield "order", Comparison([], {"A": [a], "B": [b]}, "first")
        if lengths_s[a] > 2 * lengths_s[b]:
            yield "length", Comparison([], {"A": [a], "B": [b]}, "longest")
    for a in range(count - 2):
        yield "first of 3", Comparison([], {"A": [a], "B": [a + 1], "C": [a + 2]}, "first")
        yield "step kept", Comparison([], {"A": [a, a + 1, a + 2], "B": [a, a + 2]})
        yield "step cut", Comparison([], {"A": [a, a + 1], "B": [a, count + a % ABSENT, a + 1]})


def _check(adapter: TimeAdapter, checking: Sequence[Story]) -> None:
    said = defaultdict(list)
    for story in checking:
        matched = adapter.matcher(story.events, story.tokens, story.layout.rows)
        for task, asked in _comparisons(story):
            probabilities = adapter.timing(asked, *matched, story.layout)
            said[story.shape, task].append((probabilities.argmax() == 0, probabilities.max()))
    for (shape, task), each in said.items():
        right, sure = np.mean(each, 0)
        print(f"{shape}, {task}: {right:.0%} of {len(each)} right, and {sure:.0%} sure")


def fit(adapter: TimeAdapter, model: SmolVLM) -> None:
    training, timing = [*stories(False, model)], adapter.timing
    words = {id(each): each for story in training for each in story.events}
    _fit_whitening(adapter.matcher.words, torch.cat([*words.values()]))
    _fit_whitening(adapter.matcher.frames, torch.cat([each.tokens[::3] for each in training]))
    matched = [(s, *adapter.matcher(s.events, s.tokens, s.layout.rows)) for s in training]
    optimizer = torch.optim.LBFGS(timing.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = sum(_loss(timing, *each) for each in matched) / len(matched)
        (total := total + DECAY * timing.match.weight.square().sum()).backward()
        return total

    optimizer.step(loss)
    with torch.no_grad():
        _check(adapter, [*stories(True, model)])
