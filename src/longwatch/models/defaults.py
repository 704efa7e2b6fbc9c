"""The default models, and the revisions that our thresholds, planner and adapter were fitted to."""

LANGUAGE_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
EMBEDDING_MODEL = "google/siglip-base-patch16-224"
DETECTOR = "facebook/detr-resnet-50"
SPEECH_MODEL = "openai/whisper-base"
QUESTION_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Libraries hold the vectors of the encoders above and below, so another model needs a migration
# that empties `meanings`. This one knows only English, but finds far more paraphrases in it.
MEANING_ENCODER = "sentence-transformers/all-mpnet-base-v2"
READER = "google/flan-t5-base"

REVISIONS = {
    LANGUAGE_MODEL: "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    EMBEDDING_MODEL: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    DETECTOR: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    SPEECH_MODEL: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    QUESTION_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    MEANING_ENCODER: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    READER: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
}
