"""The HTML report: one file, which needs no network and runs no script."""

import json
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2

from cognimat.files import write_atomically
from cognimat.kinds import find_kind
from cognimat.report.figures import learning_curves
from cognimat.spec.schema import Spec


def write_report(path: Path, spec: Spec, stages: dict[str, Any]) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("cognimat.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"count": "{:,.0f}".format, "real": "{:.4g}".format}
    kind = find_kind(spec.kind)
    page = pages.get_template("report.html").render(
        name=spec.file.stem if spec.file else spec.kind,
        spec=spec,
        keys={key: json.dumps(value, default=str) for key, value in spec.keys().items()},
        facts=kind.facts(spec),
        chart=learning_curves(
            stages["compare"]["curves"], stages["train"].get("curve_of", "reward per step")
        ),
        versions={name: metadata.version(name) for name in ("cognimat", "amaranth", "gymnasium")},
        **stages,
    )
    write_atomically(path, page.encode())
