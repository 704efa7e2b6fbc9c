"""What is said in a video: from its subtitles, or from Whisper. Torch is imported only for that."""

from longwatch.common.cue import Cue
from longwatch.text.speech.sentences import sentences_of, streams_of
from longwatch.text.speech.sidecars import Sidecars
from longwatch.text.speech.sources import check_fit, subtitles_of

__all__ = ["Cue", "Sidecars", "check_fit", "sentences_of", "streams_of", "subtitles_of"]
