"""Scan a video, show a model the frames that fit, and put questions to it."""

from longwatch.asking.answer import Answer
from longwatch.asking.conversation import Conversation, ask
from longwatch.asking.inputs import chat_messages, processor_inputs

__all__ = ["Answer", "Conversation", "ask", "chat_messages", "processor_inputs"]
