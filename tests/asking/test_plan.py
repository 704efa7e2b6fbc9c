import pytest

from longwatch.asking.plan import plan_question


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
    plan = plan_question(question)
    assert (plan.subjects, plan.timing) == (subjects, timing)


@pytest.mark.parametrize(
    ("stem", "pick"),
    [
        ("Which of these appears in the video?", "present"),
        ("Which animal is shown?", "present"),
        ("Which of these DOESN'T appear?", "absent"),
        ("Which animal is never seen?", "absent"),
        ("Which animal comes first?", "first"),
        ("Which shows up last?", "last"),
    ],
)
def test_a_choice_among_options_keeps_their_words(stem, pick):
    plan = plan_question(f"{stem}\nA. A cat, asleep.\nB. A dog is shown\nC. None of the above")
    assert (plan.subjects, plan.pick) == (["A cat, asleep", "A dog is shown"], pick)


@pytest.mark.parametrize(
    "stem",
    ["What is seen on the man's shirt?", "What does the old man hold first?", "Which is larger?"],
)
def test_options_that_depend_on_the_question_are_not_judged_alone(stem):
    assert plan_question(f"{stem}\nA. a cat\nB. a dog").pick is None
