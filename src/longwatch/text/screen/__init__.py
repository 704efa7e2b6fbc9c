"""What is written on the screen: each still picture is found, and read once."""

from longwatch.models.ocr import TextLine, TextReader
from longwatch.text.screen.layout import is_scrap
from longwatch.text.screen.screens import Screen, read_screens
from longwatch.text.screen.showings import ScreenText, screen_texts

__all__ = [
    "Screen",
    "ScreenText",
    "TextLine",
    "TextReader",
    "is_scrap",
    "read_screens",
    "screen_texts",
]
