"""A sentence encoder that knows a few synonyms and nothing else."""

import re

import numpy as np

from longwatch.models.reader import Opinion

SYNONYMS = [{"physician", "medic", "médecin"}, {"tardy", "overdue", "retard"}, {"chamber", "suite"}]


class SynonymReader:
    """It answers with a passage's last word, if that shares a synonym with the question."""

    def __init__(self, name):
        pass

    def read(self, question, passage):
        asked, own = embed_synonyms([question, passage])
        last = re.findall(r"\w+", passage)[-1]
        return Opinion(8.0, lambda: last) if asked @ own else Opinion(-8.0, lambda: None)


def embed_synonyms(texts):
    words = [set(re.findall(r"\w+", text.lower())) for text in texts]
    vectors = np.float32([[bool(own & each) for each in SYNONYMS] for own in words])
    vectors = vectors.reshape(len(texts), len(SYNONYMS))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
