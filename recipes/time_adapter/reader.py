"""Trains the part that reads what a question compares."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from rich.progress import track
from torch import Tensor

from longwatch.common.cache import Cache
from longwatch.llm.smolvlm.model import SmolVLM
from longwatch.llm.smolvlm.time_adapter import LAYERS, values_after
from longwatch.llm.smolvlm.time_adapter.reading import (
    BEGINNING,
    INSIDE,
    KINDS,
    LETTER,
    OUTSIDE,
    QuestionReader,
    comparison,
)
from recipes.time_adapter.questions import Line, questions

EPOCHS, BATCH, READ_AT_ONCE = 12, 16, 16

Example = tuple[Line, Tensor, Tensor]  # with its tokens' values and tags


def examples(lines: Sequence[Line], model: SmolVLM) -> Iterator[Example]:
    tokenizer, cache = model.vocabulary.tokenizer, Cache()
    for start in track(range(0, len(lines), READ_AT_ONCE), "Reading questions"):
        some = lines[start : start + READ_AT_ONCE]
        texts = ["".join(words for _, words in parts) for _, parts in some]
        encoded = tokenizer.encode_batch(texts, add_special_tokens=False)
        if (entry := cache.get(*(key := (*model.cache_key, LAYERS, texts)))) is None:
            values = values_after("", [e.ids for e in encoded], model.vocabulary, model.decoder)
            cache.put(entry := {"values": torch.cat(values).half().numpy()}, *key)
        own = torch.from_numpy(entry["values"]).split([*map(len, encoded)])
        for line, each, values in zip(some, encoded, own, strict=True):
            yield line, values, _tags(line, each.offsets)


def _tags(line: Line, offsets: Sequence[tuple[int, int]]) -> Tensor:
    """A token goes by its last character, since the first may be a space."""
    owners = [number for number, (_, words) in enumerate(line[1]) for _ in words]
    parts = [owners[end - 1] for _, end in offsets]
    tags = torch.tensor([line[1][part][0] for part in parts])
    goes_on = torch.tensor(parts).diff(prepend=torch.tensor([-1])) == 0
    return torch.where(goes_on & (tags == BEGINNING), INSIDE, tags)


def _batches(every: Sequence[Example], chance: random.Random) -> list[list[Example]]:
    by_length = defaultdict(list)
    for each in chance.sample(every, len(every)):
        by_length[len(each[1])].append(each)
    batches = [own[n : n + BATCH] for own in by_length.values() for n in range(0, len(own), BATCH)]
    return chance.sample(batches, len(batches))


def train(reader: QuestionReader, every: Sequence[Example]) -> None:
    chance, values = random.Random(0), torch.cat([each[1] for each in every[::4]]).float()
    reader.mean.copy_(values.mean(0))
    reader.scale.copy_(values.std(0))
    batches = [batch for _ in range(EPOCHS) for batch in _batches(every, chance)]
    optimizer = torch.optim.AdamW(reader.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, len(batches), pct_start=0.1)
    for batch in track(batches, "Training the reader"):
        lines, values, tags = zip(*batch, strict=True)
        kinds = torch.tensor([KINDS.index(kind) for kind, _ in lines])
        kind_logits, tag_logits = reader(torch.stack(values).float())
        by_token = F.cross_entropy(tag_logits.mT, torch.stack(tags), reduction="none")
        loss = F.cross_entropy(kind_logits, kinds, label_smoothing=0.02)
        loss += 3 * (by_token.mean(1) * (kinds > 0)).mean()  # other questions' events are unmarked
        optimizer.zero_grad()
        (loss * len(batch) / BATCH).backward()
        torch.nn.utils.clip_grad_norm_(reader.parameters(), 2.0)
        optimizer.step()
        schedule.step()


def misread(reader: QuestionReader, every: Sequence[Example], model: SmolVLM) -> list[Line]:
    wrong = []
    for (kind, parts), values, _ in every:
        tokens = model.vocabulary.text("".join(words for _, words in parts))
        spans = [(tag == LETTER, words.strip(" ().")) for tag, words in parts if tag != OUTSIDE]
        read = reader.read(values.float(), tokens, model.vocabulary.tokenizer.decode)
        wrong += [(kind, parts)] * (read != comparison(kind, spans))
    return wrong


def fit(reader: QuestionReader, model: SmolVLM) -> None:
    training, aside = ([*examples(lines, model)] for lines in questions())
    train(reader, training)
    wrong = misread(reader.eval(), aside, model)
    for name, is_other in (("comparisons", False), ("other questions", True)):
        count = sum((kind == "other") == is_other for (kind, _), *_ in aside)
        errors = sum((kind == "other") == is_other for kind, _ in wrong)
        print(f"Of {count} {name} that were kept aside, {count - errors} are read exactly.")
