import pytest

from longwatch.asking.gist import Gist, gist_of


@pytest.mark.parametrize(
    ("question", "subjects", "timing"),
    [
        ("What happens?", [], None),
        ("Describe the video in detail.", [], None),
        ("What colour is the van?", ["the van"], None),
        ("What does the lecturer say about stream ciphers?", ["stream ciphers"], None),
        ("Is there a deer in any of the videos? Answer yes or no.", ["a deer"], None),
        ("Which?\nA. a cat\nB. a dog\nAnswer with the letter.", ["a cat", "a dog"], None),
        ("When does a red van show up?", ["a red van"], "moment"),
        ("For how long is a leaf visible? (A) about 1 second (B) 1:20", ["a leaf"], "length"),
        ("WHICH COMES FIRST, THE DOG OR THE CAT?", ["THE DOG", "THE CAT"], "order"),
        ("Did he sit before or after the bell rang?", ["he sit", "the bell rang"], "order"),
        ("In what order do a cat, a dog and a bird appear?", ["a cat", "a dog", "a bird"], "order"),
        ("Which order?\nA) tea, then cake\nB) cake, then tea", ["tea", "cake"], "order"),
    ],
)  # fmt: skip
def test_subjects_and_timing(question, subjects, timing):
    assert gist_of(question) == Gist(subjects, timing)
