"""The many ways in which training asks for the same thing. `{a}` and `{b}` are captions."""

OPENING = ("What comes first?", "What is shown first?", "How does it begin?", "What is earliest?")
ENDING = ("What comes last?", "What is shown later?", "How does it end?", "What is at the end?")
FIRST = (
    "Which comes first?",
    "Which of these is shown first?",
    "What happens first?",
    "Which appears earlier in the video?",
    "Which of the two starts sooner?",
    "What is seen before the other?",
    "Which one is earlier?",
    "Which is nearer the beginning?",
)
LAST = (
    "Which comes last?",
    "Which of these is shown later?",
    "What happens second?",
    "Which appears later in the video?",
    "What is seen after the other?",
    "Which is nearer the end?",
)
BEFORE = (
    "Does {a} come before {b}?",
    "Is {a} shown earlier than {b}?",
    "Is {b} seen after {a}?",
    "Does {b} appear later than {a}?",
)
LONGER_PAUSE = (
    "Which pause is longer?",
    "There are two waits. Which lasts longer?",
    "Which gap between the scenes is the longer one?",
    "Which break takes more time?",
    "Which of the two intervals is bigger?",
)
SHORTER_PAUSE = ("Which pause is shorter?", "Which wait takes less time?")
PAUSE_NAMES = (
    ("the first", "the second"),
    ("the first pause", "the second pause"),
    ("the earlier one", "the later one"),
    ("first", "last"),
)
HAPPENS = ("What happens?", "Which action is shown?", "What is going on?", "Which is true?")
# A posture, and the words by which a caption gives it away.
POSTURES = {"upright": "standing|walking", "seated": "sitting|seated", "lying": "lying|laying"}
# What someone does to get from one posture to another, and back.
MOVEMENTS = {
    ("upright", "lying"): (
        ("falls down", "falls over", "lies down", "falling", "someone drops to the floor"),
        ("gets up", "stands up", "gets back up", "getting up", "someone gets off the floor"),
    ),
    ("upright", "seated"): (
        ("sits down", "takes a seat", "sitting down", "someone sits"),
        ("stands up", "gets up", "standing up", "someone stands"),
    ),
    ("seated", "lying"): (
        ("lies down", "falls over", "lying down", "someone lies back"),
        ("sits up", "gets up", "sitting up", "someone sits upright"),
    ),
}
COMES_AND_GOES = (
    ("{a} appears", "{a} disappears"),
    ("{a} comes into view", "{a} goes away"),
    ("{a} enters", "{a} leaves"),
    ("{a} arrives", "{a} exits"),
)
PERSON = "person|people|man|men|woman|women|girl|boy|child|character"
SOMEONE = ("a person", "someone", "somebody", "the person")
PRESENT = (
    "Does the video show {a} at any point?",
    "Is there {a}, even briefly?",
    "Can you see {a} anywhere in this video?",
)
WHICH_PRESENT = ("Which of these appears?", "Which one is in the video?", "What is shown briefly?")

# Nothing here has a known answer. The adapter is held to whatever the untuned model says.
DESCRIBE = ("Describe this video in one short sentence.", "What is happening?", "What do you see?")
WHICH_FITS = ("What is this video about?", "Which caption fits?", "what is shown?", "who is there?")
ORDINARY = (
    "What colour is the main thing?",
    "How many people are there?",
    "Where is this?",
    "What is the person doing?",
    "What is the person holding?",
    "What is in the background?",
    "Is it day or night?",
    "What is the person wearing?",
)
