"""Resolves the styles and the automatic list numbers of a Word document.

The elements that it is given have no namespaces in their tags and attribute names.
"""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
BULLET = "\N{BULLET}"


def get_value(element: Element | None, path: str, default: str = "") -> str:
    """Return the `val` attribute of the element at `path`, or `default`."""
    child = None if element is None else element.find(path)
    return default if child is None else child.get("val", default)


class WordFormatting:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {style.get("styleId"): style for style in styles.findall("style")}
        self._lists = {item.get("numId"): item for item in numbering.findall("num")}
        self._definitions = {
            item.get("abstractNumId"): item for item in numbering.findall("abstractNum")
        }
        # The current number of each level, by the ID of the list's definition
        self._counters: dict[str, dict[int, int]] = defaultdict(dict)
        self._started_levels: set[tuple[str, int]] = set()  # by list ID

    def find_property(self, path: str, *elements: Element) -> Element | None:
        """Return the property at `path` of the first of `elements` or of its styles that has it."""
        for element in elements:
            style_id = get_value(element, "rPr/rStyle") or get_value(element, "pPr/pStyle")
            sources = [element]
            while (style := self._styles.get(style_id)) is not None and style not in sources:
                sources.append(style)
                style_id = get_value(style, "basedOn")
            for source in sources:
                if (setting := source.find(path)) is not None:
                    return setting
        return None

    def is_enabled(self, path: str, *elements: Element) -> bool:
        setting = self.find_property(path, *elements)
        return setting is not None and setting.get("val") not in ("0", "false", "off")

    def advance_list(self, paragraph: Element) -> str:
        """Count `paragraph` in its list, and return its label, or "" if it is in no list."""
        list_id = get_value(self.find_property("pPr/numPr/numId", paragraph), ".", "0")
        if list_id == "0":
            return ""
        index = int(get_value(self.find_property("pPr/numPr/ilvl", paragraph), ".", "0"))
        level = self._find_level(list_id, index)
        if level is None:
            return "[list item] "
        if get_value(level, "numFmt") == "bullet":
            return f"{'  ' * min(index, 8)}{BULLET} "
        counters = self._counters[get_value(self._lists[list_id], "abstractNumId")]
        restart = get_value(self._lists[list_id], f"lvlOverride[@ilvl='{index}']/startOverride")
        if restart and (list_id, index) not in self._started_levels:
            counters[index] = int(restart)
        else:
            counters[index] = counters.get(index, int(get_value(level, "start", "0")) - 1) + 1
        self._started_levels.add((list_id, index))
        for deeper_index in [key for key in counters if key > index]:
            del counters[deeper_index]

        def format_placeholder(match: re.Match[str]) -> str:
            level_index = int(match[1]) - 1
            referenced_level = self._find_level(list_id, level_index)
            number = counters.get(level_index, int(get_value(referenced_level, "start", "1")))
            return _format_number(number, get_value(referenced_level, "numFmt"))

        return re.sub(r"%(\d)", format_placeholder, get_value(level, "lvlText")) + " "

    def _find_level(self, list_id: str, index: int) -> Element | None:
        instance = self._lists.get(list_id)
        definition = self._definitions.get(get_value(instance, "abstractNumId"))
        for source in instance, definition:
            if (
                source is not None
                and (level := source.find(f".//lvl[@ilvl='{index}']")) is not None
            ):
                return level
        return None


def _format_number(number: int, number_format: str) -> str:
    text = str(number)
    if number_format.endswith("Letter") and 1 <= number <= 26:
        text = chr(ord("a") + number - 1)
    elif number_format.endswith("Roman") and 1 <= number < 40:
        text = "x" * (number // 10) + ROMAN_UNITS[number % 10]
    return text.upper() if number_format.startswith("upper") else text
