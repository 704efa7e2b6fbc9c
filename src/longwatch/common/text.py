"""Text that is safe to store, draw and give to a tokenizer, and whole sentences."""


def valid_text(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8. Each of those becomes a question mark."""
    return text.encode(errors="replace").decode()


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!", '"')) else ".")
