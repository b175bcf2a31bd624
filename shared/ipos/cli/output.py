"""Printing. Names come from other people's files, and must not steer the terminal."""

import unicodedata

import click

STEERING = {"Cc", "Cs", "Zl", "Zp"}  # Unicode's controls, undecodable bytes and line breaks
DIRECTION_OVERRIDES = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(line: str) -> str:
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in STEERING or char in DIRECTION_OVERRIDES else char
        for char in line
    )


def say(line: str, *, err: bool = False) -> None:
    click.echo(printable(line), err=err)
