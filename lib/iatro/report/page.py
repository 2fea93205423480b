"""One self-contained HTML page, with each figure as SVG and each table as CSV in a folder beside it.

page = Page("Title", "What it is about", simulated=True)
page.section("Findings")
page.paragraph("Plain text: ", Strong("nothing"), " in it is read as HTML.")
page.table("odds_ratios", shown, "Odds ratios", data=unrounded)
page.figure("forest", drawing, "Odds ratios by drug")
page.write(folder / "report.html")
"""

import base64
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from iatro.report.cells import as_csv, cell, is_numeric
from iatro.report.theme import as_svg


class Strong(NamedTuple):
    strong: str


class Page:
    def __init__(self, title: str, subtitle: str = "", *, simulated: bool) -> None:
        self._head = {"title": title, "subtitle": subtitle, "simulated": simulated}
        self._simulated = simulated
        self._blocks: list[dict[str, object]] = []
        self._files: dict[str, str] = {}
        self._seen: Counter[str] = Counter()

    def section(self, heading: str) -> None:
        """Start a section, which the page's contents list."""
        self._add("section", heading=heading)

    def subsection(self, heading: str) -> None:
        self._add("subsection", heading=heading)

    def paragraph(self, *parts: str | Strong) -> None:
        self._add("paragraph", parts=parts)

    def notice(self, *parts: str | Strong) -> None:
        """A paragraph that the reader must not miss."""
        self._add("notice", parts=parts)

    def bullets(self, items: Iterable[str | tuple[str | Strong, ...]]) -> None:
        self._add("bullets", points=[(item,) if isinstance(item, str) else item for item in items])

    def highlights(self, values: Mapping[str, str]) -> None:
        """A row of large figures, each over its label."""
        self._add("highlights", pairs=list(values.items()))

    def table(
        self,
        name: str,
        shown: pl.DataFrame,
        caption: str,
        note: str = "",
        data: pl.DataFrame | None = None,
        remarks: Sequence[str] = (),
    ) -> None:
        """Show a frame under its column names. The CSV holds `data`, such as unrounded values, if given.

        `remarks` has a line to go under each row.
        """
        self._add(
            "table",
            file=self._keep_csv(name, shown if data is None else data),
            caption=caption,
            note=note,
            columns=[(column.name, is_numeric(column)) for column in shown],
            rows=[[cell(value) for value in row] for row in shown.iter_rows()],
            remarks=remarks or [""] * shown.height,
        )

    def figure(
        self, name: str, drawing: Figure, caption: str, note: str = "", data: pl.DataFrame | None = None
    ) -> None:
        """Show a drawing. `data`, the values that it plots, is saved beside it as CSV."""
        svg = as_svg(drawing, stamp="Simulated data" if self._simulated else "")
        image = base64.b64encode(svg.encode()).decode()
        file, values = self._keep(f"{name}.svg", svg), None if data is None else self._keep_csv(name, data)
        self._add("figure", file=file, values=values, caption=caption, note=note, image=image)

    def write(self, path: Path) -> None:
        """Write `report.html`, say, and its figures and tables into `report_files`."""
        folder = path.with_name(f"{path.stem}_files")
        folder.mkdir(parents=True, exist_ok=True)
        # An earlier page's figure would pass for one of this page's.
        for stale in (*folder.glob("*.svg"), *folder.glob("*.csv")):
            stale.unlink()
        for name, text in self._files.items():
            (folder / name).write_text(text, encoding="utf-8", newline="")
        templates = Environment(
            loader=PackageLoader("iatro.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
        )
        html = templates.get_template("page.html").render(
            **self._head, blocks=self._blocks, folder=quote(folder.name)
        )
        path.write_text(html, encoding="utf-8")

    def _add(self, kind: str, **content: object) -> None:
        self._seen[kind] += 1
        self._blocks.append({"kind": kind, "number": self._seen[kind], **content})

    def _keep_csv(self, name: str, data: pl.DataFrame) -> str:
        return self._keep(
            f"{name}.csv", as_csv(data.with_columns(simulated=True) if self._simulated else data)
        )

    def _keep(self, name: str, text: str) -> str:
        """Names may hold a user's words, so only plain characters reach the file system."""
        stem, suffix = name.rsplit(".", 1)
        file = f"{re.sub(r'[^a-z0-9-]+', '_', stem.lower())}.{suffix}"
        if file in self._files:
            file = f"{len(self._files)}_{file}"
        self._files[file] = text
        return file
