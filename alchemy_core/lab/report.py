"""`report.html`, which holds all that it shows, and the plots as files of their own."""

import base64
import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from alchemy_core.files.atomic import replacing, write_text
from alchemy_core.lab import plots
from alchemy_core.lab.results import LEARNED, Experiment
from alchemy_core.scoring.diagnosis import sentences
from alchemy_core.wording import percent


def write_report(experiment: Experiment, spec_text: str, overrides: Mapping[str, Any]) -> None:
    images = {}
    with matplotlib.rc_context(plots.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, figure in plots.figures(experiment).items():
            for suffix in ("pdf", "png"):
                data = io.BytesIO()
                figure.savefig(data, format=suffix, dpi=160)
                with replacing(experiment.folder / "plots" / f"{name}.{suffix}") as partial:
                    partial.write_bytes(data.getvalue())
            images[name] = base64.b64encode(data.getvalue()).decode()
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"percent": percent, "sentences": sentences}
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    page = template.render(experiment=experiment, images=images, spec=spec_text, overrides=overrides, learned=LEARNED)
    write_text(experiment.folder / "report.html", page)
