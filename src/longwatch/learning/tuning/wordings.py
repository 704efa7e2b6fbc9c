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
    "Which event took place earliest?",
    "Which of the two came before the other?",
    "What do we see initially?",
    "Which scene leads?",
    "Which happened prior to the other one?",
    "In time order, which is ahead?",
    "Which of these is closer to the start of the clip?",
    "which one began first?",
    "Which of these precedes the other?",
    "Which one occurs at an earlier point in the footage?",
    "Chronologically, which of these scenes comes first?",
    "Of the two, which shows up soonest?",
    "Which happens previously to the other?",
    "What did the recording show to begin with?",
    "Which of these opens the sequence?",
    "Going by the timeline, which event came ahead of the other?",
    "Tell me which scene has the earlier timestamp.",
    "Which one would you see first when watching from the start?",
    "First of all, what takes place?",
    "Which is the older of the two events?",
)
LAST = (
    "Which comes last?",
    "Which of these is shown later?",
    "What happens second?",
    "Which appears later in the video?",
    "What is seen after the other?",
    "Which is nearer the end?",
    "Which event took place latest?",
    "Which of the two came after the other?",
    "Which scene follows the other?",
    "Which happened more recently?",
    "What is shown subsequently?",
    "In time order, which is second?",
    "Which of these is further into the clip?",
    "which one began later on?",
    "Which of these succeeds the other?",
    "Which one occurs at a later point in the footage?",
    "Chronologically, which of these scenes comes last?",
    "Of the two, which shows up afterwards?",
    "Which happens next, once the other is over?",
    "What did the recording show in the end?",
    "Which of these closes the sequence?",
    "Going by the timeline, which event came behind the other?",
    "Tell me which scene has the later timestamp.",
    "Which one would you see last when watching from the start?",
    "Finally, what takes place?",
    "Which is the most recent of the two events?",
    "Which is closer to the finish of the clip?",
)
ORDER = ("In what order do these happen?", "Which is the right sequence?", "Which order is true?")
THEN = (", then ", " and then ", " and ", ", and after that ", ", followed by ")
NEXT = ("What comes right after {a}?", "What follows {a}?", "After {a}, what is next?")
PREVIOUS = ("What comes just before {a}?", "What precedes {a}?", "Before {a}, what is shown?")
ACCOUNT = ("What happens, in order?", "List the scenes in order.", "Tell the events one by one.")
WHEN = ("When does {a} appear?", "At what time is {a} first seen?", "When does this start: {a}?")
EARLY_OR_LATE = ("Is {a} shown early or late?", "Does {a} come late in the video, or early?")
LONG_OR_BRIEF = ("Is the part with {a} long or brief?", "Is {a} a brief scene, or a long one?")
LONGER = (
    "Which lasts longer?",
    "Which of these is on screen for more time?",
    "Which scene is the longest?",
    "Which one went on for longer?",
    "Which takes up more of the video?",
    "Which has the greater duration?",
    "What do we see the most of?",
    "Which event took more time?",
    "which is lengthier?",
    "Which of the two scenes lasted the longest?",
    "Which one gets more screen time?",
    "Which stays in the footage for a longer period?",
    "Tell me which scene runs longer.",
    "Which of these continues for more seconds?",
    "On which does the recording spend more time?",
    "Going by length, which event is bigger?",
    "Which one is more prolonged?",
    "Which occupies the larger share of the clip?",
    "In terms of duration, which of these wins?",
)
SHORTER = (
    "Which is shorter?",
    "Which of these is on screen for less time?",
    "Which scene is the briefest?",
    "Which one was over more quickly?",
    "Which takes up less of the video?",
    "Which has the smaller duration?",
    "Which event lasted the shortest time?",
    "which did not last as long?",
    "Which of the two scenes lasted for a shorter while?",
    "Which one gets less screen time?",
    "Which stays in the footage for a briefer period?",
    "Tell me which scene runs shorter.",
    "Which of these continues for fewer seconds?",
    "On which does the recording spend the least time?",
    "Going by length, which event is smaller?",
    "Which one is quicker?",
    "Which occupies the smaller share of the clip?",
    "Which was more fleeting?",
    "Which one went by faster?",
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
HAPPENS = (
    "What happens?",
    "Which action is shown?",
    "What is going on?",
    "Which is true?",
    "Which description matches the clip?",
    "What does the video show?",
)
PRESENT = (
    "Does the video show {a} at any point?",
    "Is there {a}, even briefly?",
    "Can you see {a} anywhere in this video?",
    "Is there {a}?",
)
WHICH_PRESENT = ("Which of these appears?", "Which one is in the video?", "What can be seen?")

# Nothing here has a known answer. The adapter is held to whatever the untuned model says.
DESCRIBE = (
    "Describe this video in one short sentence.",
    "What is happening?",
    "What do you see?",
    "Describe this video in detail.",
    "Summarise the clip.",
)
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
    "Which of the two scenes is in the footage?",
    "Tell me which one is in the recording.",
    "What kind of event is this?",
    "Which of these animals is there?",
    "Why is he doing that?",
    "What time of day is it?",
    "Who is talking in the clip?",
    "Which is bigger?",
    "How many {a} are there?",
    "What colour is the {a}?",
    "Where is the {a}?",
    "What is the {a} doing?",
    "Who is near the {a}?",
    "What does the text say?",
)
