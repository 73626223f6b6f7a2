"""The HTML report: one file, which needs no network and runs no script."""

import base64
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from cognimat.files import write_atomically
from cognimat.kinds import find_kind
from cognimat.report.figures import comparison_plates
from cognimat.report.plates import Plate
from cognimat.report.tables import csv_of
from cognimat.spec.schema import Spec
from cognimat.spec.writer import toml_of

_LIBRARIES = ("cognimat", "amaranth", "gymnasium", "numba", "numpy")


def write_report(
    path: Path, spec: Spec, stages: dict[str, Any], command: str = "", own: Sequence[Plate] = ()
) -> Path:
    """`stages` has "compare", and any others that ran. `own` are the kind's figures.

    Each figure and its data also go into a folder beside the page.
    """
    plates = {plate.name: plate for plate in (*comparison_plates(stages["compare"]), *own)}
    folder = path.with_name(f"{path.stem}-figures")
    for name, plate in plates.items():
        write_atomically(folder / f"{name}.svg", plate.svg.encode())
        write_atomically(folder / f"{name}.csv", csv_of(plate.rows).encode())

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("cognimat.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"count": "{:,.0f}".format, "signed": "{:+.3g}".format, "csv": csv_of}
    pages.filters |= {"real": _real, "share": _share, "data_url": _data_url}
    page = pages.get_template("report.html").render(
        name=spec.file.stem if spec.file else spec.kind,
        spec=spec,
        toml=toml_of(spec),
        facts=find_kind(spec.kind).facts(spec),
        plates=plates,
        own=own,
        command=command,
        versions={name: metadata.version(name) for name in _LIBRARIES},
        errors=[
            stage["error"]
            for name, stage in stages.items()
            if "error" in stage and name != "compare"
        ],
        **stages,
    )
    write_atomically(path, page.encode(errors="replace"))
    return path


def _real(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _share(value: float) -> str:
    return "<0.1%" if 0 < abs(value) < 0.001 else f"{value:.1%}".replace(".0%", "%")


def _data_url(text: str, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"
