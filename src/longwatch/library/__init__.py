"""Index videos once; then find any moment by what is seen or said, and tell what came first."""

from longwatch.library.library import Library
from longwatch.library.results import GOOD, Entry, Event, Hit, Hits, Indexing, Order, PastAlert

__all__ = ["GOOD", "Entry", "Event", "Hit", "Hits", "Indexing", "Library", "Order", "PastAlert"]
