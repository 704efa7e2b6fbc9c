"""What is looked at in a browser: a report to send, and the local app."""

from longwatch.web.report import Report, report
from longwatch.web.server import serve

__all__ = ["Report", "report", "serve"]
