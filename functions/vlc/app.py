"""Answers light readings. It loads neither OpenCV nor the model."""

from ipos.api import light
from ipos.api.handler import Api, create_handler

lambda_handler = create_handler(Api(light.router))
