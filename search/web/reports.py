"""/evaluation: the reports that `evaluate --report` saved."""

import html
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from flask import Blueprint, Response, render_template, send_from_directory

from threadseek.search.web.site import current_site

reports = Blueprint("reports", __name__)

TITLE = re.compile(r"<title>(.*?)</title>", re.DOTALL | re.IGNORECASE)
# A report is one self-contained page: it has inline styles, and nothing to load or run.
REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class SavedReport(NamedTuple):
    saved_at: str
    name: str
    title: str


def _describe(file: Path) -> SavedReport:
    title = TITLE.search(file.read_text("utf-8", errors="replace"))
    saved_at = datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat(timespec="seconds")
    return SavedReport(saved_at, file.stem, html.unescape(title[1]) if title else file.stem)


@reports.get("/evaluation")
def index() -> str:
    files = current_site().settings.reports_folder.glob("*.html")
    return render_template("evaluation.html", reports=sorted(map(_describe, files), reverse=True))


@reports.get("/evaluation/<name>.html")
def report(name: str) -> Response:
    response = send_from_directory(
        current_site().settings.reports_folder.resolve(), f"{name}.html", max_age=0
    )
    response.headers["Content-Security-Policy"] = REPORT_POLICY
    return response
