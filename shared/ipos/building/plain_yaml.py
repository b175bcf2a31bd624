"""YAML as dicts, lists and untouched text, with the line of each value.

`yaml.safe_load` would turn rooms called 010 or No into 8 and False, and keep the last of two equal keys.
"""

import re
from collections.abc import Callable
from typing import Any

import yaml

from ipos.errors import InputError, TooLarge

MAX_DEPTH = 8
MAX_EXPANDED = 4_000_000  # characters, with every alias written out
NODE_COST = 16  # characters charged for each value besides its text, so that empty ones count too

Location = tuple[str | int, ...]

_LOADER = yaml.CBaseLoader
_PLAIN_TAGS = {_LOADER.DEFAULT_SCALAR_TAG, _LOADER.DEFAULT_SEQUENCE_TAG, _LOADER.DEFAULT_MAPPING_TAG}
_EMPTY = {"", "~", "null", "Null", "NULL"}


class Document:
    def __init__(
        self,
        data: bytes,
        spell_key: Callable[[Location, str], str],
        may_be_cut: Callable[[Location, str, str], bool],
    ) -> None:
        """`spell_key` gives the one spelling of a key, so that `Public` and `public` are seen to clash.

        `may_be_cut` is shown each unquoted value that a comment follows, and can refuse the file.
        """
        self._spell_key, self._may_be_cut = spell_key, may_be_cut
        self._lines: dict[Location, int] = {}
        self._expanded = 0
        root = _compose(text := text_of(data))
        self._source = text.splitlines()
        self.value = self._value(root, ()) if root else None

    def line(self, location: Location) -> int:
        """Of the value at `location`, or of the nearest one that encloses it."""
        return self._lines.get(location) or (self.line(location[:-1]) if location else 1)

    def _value(self, node: yaml.Node, location: Location) -> Any:
        self._charge(node, len(location))
        self._lines.setdefault(location, _line(node.start_mark))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*location, number)) for number, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        if node.style:  # quoted, or a block
            return node.value
        self._check_whole(node, location)
        return None if node.value in _EMPTY else node.value

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(
                    f"line {_line(key_node.start_mark)}: a key must be text; put quotes around it"
                )
            self._charge(key_node, len(location))
            key = self._spell_key(location, key_node.value)
            if key in mapping:
                first = self.line((*location, key))
                raise InputError(
                    f"line {_line(key_node.start_mark)}: {key[:60]!r} is already given on line {first}"
                )
            self._lines[*location, key] = _line(key_node.start_mark)
            mapping[key] = self._value(value_node, (*location, key))
        if isinstance(mapping.get("<<"), dict):  # YAML's merge key
            return mapping.pop("<<") | mapping
        return mapping

    def _charge(self, node: yaml.Node, depth: int) -> None:
        self._expanded += NODE_COST + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if depth > MAX_DEPTH or self._expanded > MAX_EXPANDED:
            raise TooLarge(f"line {_line(node.start_mark)}: too many values, counting each use of an alias")
        if node.tag not in _PLAIN_TAGS:
            raise InputError(f"line {_line(node.start_mark)}: put quotes around text that starts with '!'")

    def _check_whole(self, node: yaml.ScalarNode, location: Location) -> None:
        """In `hazard: Door #3 opens onto steps`, YAML takes all but the first word for a comment."""
        end = node.end_mark
        rest, below = [*self._source[end.line : end.line + 2], "", ""][:2]
        key_line = self._source[self.line(location) - 1] if location else ""
        wrapped = not rest[end.column :].strip() and _indent(below) > _indent(key_line)
        comment = below if wrapped else rest[end.column :]
        if comment.lstrip().startswith("#") and self._may_be_cut(location, node.value, comment):
            raise InputError(
                f"line {_line(end)}: '#' starts a comment, which is not spoken; put quotes around the text"
            )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" -"))


def text_of(data: bytes) -> str:
    """Decoded as YAML is, from UTF-8 or UTF-16, and without what pasting from a web page brings along."""
    try:
        text = yaml.reader.Reader(data).prefix(len(data)).removeprefix("\ufeff").removesuffix("\0")
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InputError(f"line {line}: not plain UTF-8 text; save the file as UTF-8") from error
    return re.sub(r"(?m)^```\w*", "", text.replace("\N{NO-BREAK SPACE}", " "))


def _compose(text: str) -> yaml.Node | None:
    try:
        _check_depth(text)
        return yaml.compose(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        raise InputError(
            f"line {_line(error.problem_mark)}: not valid YAML ({error.problem}); "
            "indent with spaces, close every bracket, and put quotes around text that holds a colon"
        ) from error


def _check_depth(text: str) -> None:
    """The composer recurses in C, where deep nesting would crash the process; the parser does not."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise TooLarge(f"line {_line(event.start_mark)}: nested more than {MAX_DEPTH} deep")


def _line(mark: Any) -> int:
    return mark.line + 1
