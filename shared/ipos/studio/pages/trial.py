"""Trying the map as a visitor would, before it is published."""

from flask import Blueprint, render_template, request

from ipos.building.routes import plan_route
from ipos.locator import locate
from ipos.photos.decode import MAX_BYTES
from ipos.studio.pages import Reply, studio

pages = Blueprint("trial", __name__)


@pages.get("/try")
def page() -> str:
    return render_template("try.html")


@pages.post("/try/photo")
def photo() -> Reply:
    """The photo is the body, and stays in memory."""
    request.max_content_length = MAX_BYTES
    answer = locate(studio().preview.index(), [request.get_data()])
    return {"html": render_template("answer.html", answer=answer)}


@pages.post("/try/route")
def route() -> Reply:
    form, building = request.form, studio().preview.index().building
    found = plan_route(building, form["from"], form["to"], avoid=form.getlist("avoid"))
    return {"html": render_template("route.html", route=found)}
