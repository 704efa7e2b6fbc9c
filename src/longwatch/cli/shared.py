"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from longwatch.cli.options import argument, option, switch, value

Video = Annotated[Path, argument("VIDEO", "A video file.")]
Library = Annotated[Path | None, value("FILE", "Use this library, as it was indexed.")]
Labels = Annotated[Path | None, value("FILE", "The class names.")]
_DEVICES = "cpu, cuda, cuda:1 or mps. By default, the best that is present."
Device = Annotated[str | None, value("NAME", _DEVICES)]

DEVICE = option("device", str, "", _DEVICES, "NAME")
_BOX = "X0,Y0,X1,Y1"
READING = (
    option("start", str, "Reading", "Begin here: seconds, or 1:02:03.5.", "TIME"),
    option("end", str, "Reading", "Stop here.", "TIME"),
    option("stream", int, "Reading", "Read this stream, not the main video.", "INDEX"),
    option("source_fps", float, "Reading", "Time the frames by counting at this rate.", "F"),
    option("hardware", bool, "Reading", "Decode on a GPU or media engine, if there is one."),
)
QUICK = option("quick", bool, "Reading", "Skip quiet stretches, and risk missing brief events.")
CLOCK = (
    option("time_pattern", str, "Clock time", "How names give it: {camera}_%d.%m.%Y_%H%M.", "TEXT"),
    option("time_zone", str, "Clock time", "The recorder's, if it is not this computer's.", "ZONE"),
    option("time_offset", str, "Clock time", "Add this to a wrong clock: -90, or +1h.", "TIME"),
)
FILTER = (
    option("since", str, "Clock time", "From then on: 2026-03-05T22:00, yesterday 22:00.", "WHEN"),
    option("until", str, "Clock time", "Up to then.", "WHEN"),
    option("camera", list[str], "Clock time", "Only this camera.", "NAME"),
)
ADAPTIVE = (
    option("sensitivity", float, "Sampling", "adaptive: 2 notices half as much change.", "X"),
    option("regions", list[str], "Sampling", "adaptive: watch only this box.", _BOX, "--region"),
    option("ignore", list[str], "Sampling", "adaptive: never watch this box.", _BOX),
)
SAMPLING = (
    option("max_frames", int, "Sampling", "Keep no more frames than this.", "N"),
    option("method", str, "Sampling", "adaptive (the default), cosine or uniform.", "NAME"),
    *ADAPTIVE,
    option("fps", float, "Sampling", "uniform: frames a second.", "F"),
    option("threshold", float, "Sampling", "cosine: the energy that keeps a frame.", "E"),
    option("min_gap", int, "Sampling", "cosine: fewest frames between two kept.", "N"),
    option("max_gap", int, "Sampling", "cosine: most frames between two kept.", "N"),
    *READING,
    QUICK,
)
_CLIP_LIKE = "A CLIP-like model's Hub name or folder."
EXCLUDE = option("exclude", list[str], "", "Leave out what matches, in a folder.", "PATTERN")
READ_TEXT = option("read_text", bool, "Pictures", "Read the text on the screen.")
PICTURES = (
    option("embedding_model", str, "Pictures", _CLIP_LIKE, "NAME", "--model --embedding-model"),
    switch("crops", "Pictures", "Embed small changes enlarged."),
    READ_TEXT,
    DEVICE,
)
LABELS = (
    switch("labels", "Tracks", "Label them with a detector."),
    option("detector", str, "Tracks", "Another one than facebook/detr-resnet-50.", "NAME"),
)
SPEECH = (
    option("transcribe", bool, "Speech", "Run Whisper on a video that has no subtitles."),
    option("speech_model", str, "Speech", "Another Whisper than openai/whisper-base.", "NAME"),
    option("language", str, "Speech", "Its code, such as zh. Otherwise it is detected.", "CODE"),
    option("audio_stream", int, "Speech", "Transcribe this one, counted from 0.", "N"),
    option("subtitle_encoding", str, "Speech", "Such as cp1252, if it is not UTF-8.", "NAME"),
)
MODEL = (
    option("model", str, "Model", "A Hub name or folder, or the server's name for it.", "NAME"),
    option("max_tokens", int, "Model", "The budget of visual tokens.", "N"),
    option("base_url", str, "Model", "Send the frames to this OpenAI-compatible server.", "URL"),
    option("timeout_s", float, "Model", "Seconds to wait for that server.", "S", "--timeout"),
    option("embedding_model", str, "Model", "The CLIP-like model that searches.", "NAME"),
    DEVICE,
)
ANSWERING = (
    switch("close_ups", "Model", "Enlarge small events."),
    switch("relevance", "Model", "Search for the question."),
    option("exact", bool, "Model", "No savings, and no adapter of ours."),
    option("positions", str, "Model", "1d, or 3d with true time.", "1d|3d"),
    switch("reuse", "SmolVLM2", "Recompute only what changed."),
    switch("drop", "SmolVLM2", "Leave out unchanged tokens."),
    switch("int8", "SmolVLM2", "Write with 8-bit weights."),
)
