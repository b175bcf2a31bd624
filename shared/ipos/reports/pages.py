"""Fills the page templates. Everything put into one is escaped."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ipos.arrays import Array


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("ipos.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(jpeg=_data_url, percent="{:.0%}".format)
    return environment.get_template(template).render(values)


def _data_url(jpeg: Array) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
