"""Train the tagger that turns a question into a plan: `make planner`.

README.md describes the examples. The network sees each several times, with its spans swapped for
others and with typos. One line in twenty is kept aside and scored.
"""

import random
import re
from collections import defaultdict
from pathlib import Path

import torch
import torch.nn.functional as F
from rich.progress import track
from safetensors.torch import save_file

from longwatch.asking.planning.tagger import (
    QUESTION_KINDS,
    TAGS,
    WEIGHTS,
    WORD,
    Tagger,
)
from longwatch.models import QUESTION_ENCODER
from longwatch.models.sentences import SentenceEncoder
from longwatch.nn.products import HAS_BFLOAT16_UNITS

Parts = list[tuple[str, str]]  # each stretch of a question, after its tag or an empty one
Line = tuple[str, Parts]
Batch = tuple[tuple[str, ...], torch.Tensor, torch.Tensor]

EPOCHS, BATCH, VARIED = 9, 32, 0.6
OPENINGS = ("and ", "so ", "ok, ", "please, ", "quick question: ", "can you tell me ", "hey ")
ENDINGS = (" in the video", " in this clip", " here", " please", " in the footage", " exactly")


def read(folder: Path) -> list[Line]:
    lines = []
    text = "".join(path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.txt")))
    for line in sorted(set(text.splitlines())):
        kind, text = line.split(" | ", 1)
        lines.append(
            (kind, [(t, a or b) for t, a, b in re.findall(r"\[(\w+) (.*?)\]|([^[]+)", text)])
        )
    return lines


def vary(parts: Parts, spans: dict[str, list[str]], chance: random.Random) -> Parts:
    if "".join(text for _, text in parts).isascii():
        parts = [
            (tag, chance.choice(spans[tag]) if tag and chance.random() < 0.4 else text)
            for tag, text in parts
        ]
        if chance.random() < 0.5 and parts != [("", "?")]:
            parts[-1] = (parts[-1][0], re.sub(r"[?.]$", " ", parts[-1][1]))
            parts += [("", chance.choice(ENDINGS))] if chance.random() < 0.25 else []
        if chance.random() < 0.12:
            parts.insert(0, ("", chance.choice(OPENINGS)))
    if chance.random() < 0.2:
        parts = [
            (tag, re.sub(r"\w{3,}", lambda w: typo(w[0], chance), text)) for tag, text in parts
        ]
    return parts


def typo(word: str, chance: random.Random) -> str:
    if chance.random() > 0.2:
        return word
    n = chance.randrange(1, len(word) - 1)
    swapped, doubled = word[n + 1] + word[n], word[n] + word[n : n + 2]
    return word[:n] + chance.choice([swapped, doubled, word[n + 1]]) + word[n + 2 :]


def example(parts: Parts) -> tuple[str, torch.Tensor]:
    """The question in lower case, as the planner gives it, and the class of each of its words."""
    text, classes = "", {}
    for tag, words in parts:
        for n in range(len(words) if tag else 0):
            classes[len(text) + n] = 2 * TAGS.index(tag) + (2 if n else 1)
        text += words.lower()
    return text, torch.tensor([classes.get(word.start(), 0) for word in WORD.finditer(text)])


def batches_of(
    lines: list[Line], spans: dict[str, list[str]], chance: random.Random
) -> list[Batch]:
    """Each line once, newly varied. A batch's questions have as many words each."""
    by_length = defaultdict(list)
    for kind, parts in chance.sample(lines, len(lines)):
        text, classes = example(vary(parts, spans, chance) if chance.random() < VARIED else parts)
        by_length[len(classes)].append((text, QUESTION_KINDS.index(kind), classes))
    batches = []
    for group in by_length.values():
        for start in range(0, len(group), BATCH):
            texts, kinds, classes = zip(*group[start : start + BATCH], strict=True)
            batches.append((texts, torch.tensor(kinds), torch.stack(classes)))
    return chance.sample(batches, len(batches))


def train(lines: list[Line], tagger: Tagger) -> None:
    chance, spans = random.Random(0), defaultdict(list)
    for tag, text in (part for _, parts in lines for part in parts if part[1].isascii()):
        spans[tag].append(text)
    batches = [batch for _ in range(EPOCHS) for batch in batches_of(lines, spans, chance)]
    optimizer = torch.optim.AdamW(tagger.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, len(batches), pct_start=0.1)
    for texts, kinds, classes in track(batches, "Training"):
        with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16_UNITS):
            kind_logits, class_logits = tagger(texts)
        loss = F.cross_entropy(kind_logits, kinds, label_smoothing=0.02)
        loss += 3 * F.cross_entropy(class_logits.flatten(0, 1), classes.flatten())
        optimizer.zero_grad()
        (loss * len(kinds) / BATCH).backward()
        torch.nn.utils.clip_grad_norm_(tagger.parameters(), 2.0)
        optimizer.step()
        schedule.step()


def score(lines: list[Line], tagger: Tagger) -> None:
    kinds = whole = 0
    for kind, parts in lines:
        tagged = tagger.tag(example(parts)[0])
        kinds += tagged.kind == kind
        whole += tagged.kind == kind and tagged.spans == [(t, w.lower()) for t, w in parts if t]
    print(f"Of {len(lines)} questions, {kinds} have the right kind, and {whole} every span too.")


def main() -> None:
    lines, encoder = read(Path(__file__).with_name("questions")), SentenceEncoder(QUESTION_ENCODER)
    random.Random(0).shuffle(lines)
    torch.manual_seed(0)
    train(lines[len(lines) // 20 :], tagger := Tagger(encoder))
    save_file({name: tensor.half() for name, tensor in tagger.state_dict().items()}, WEIGHTS)
    score(lines[: len(lines) // 20], tagger.eval())


if __name__ == "__main__":
    main()
