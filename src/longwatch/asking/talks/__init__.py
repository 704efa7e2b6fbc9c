"""Questions that speech or the screen's text answers, and a talk's chapters."""
