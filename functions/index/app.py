"""Keeps every building's index equal to its uploads."""

from ipos.cloud.indexer import Indexer

lambda_handler = Indexer.from_environment().handle
