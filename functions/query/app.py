"""Answers photos and routes, describes buildings, and serves the phone app."""

from functools import cache

from ipos.api import buildings, light, openapi, photos, web
from ipos.api.handler import Api, create_handler

# API Gateway sends light readings to the VLC function. Their routes are here for the OpenAPI document.
api = Api(buildings.router, photos.router, light.router, web.create_router())
document = cache(lambda: openapi.describe(api))
api.get("/openapi.json", include_in_schema=False, enable_validation=False, compress=True)(document)

lambda_handler = create_handler(api)
