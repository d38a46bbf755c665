"""Reading a report's page without a browser."""

import base64
import gzip
import json
import re
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs


def outputs_in(path):
    """The outputs that a page holds, each with the keys of its set."""
    packed = re.search(r'id="packed">([^<]*)<', Path(path).read_text(encoding="utf-8"))
    data = json.loads(gzip.decompress(base64.b64decode(packed[1])))
    outputs = [{} for _ in range(data["count"])]
    for name, column in data["columns"]:
        for output, place in zip(outputs, column, strict=True):
            if place:
                output[name] = data["values"][place]
    return [output | data["sets"][output["set"]]["keys"] for output in outputs]


def links_in(path):
    """What each bar or point of a page's plots says, with the filters that it opens."""
    page = Path(path).read_text(encoding="utf-8")
    links = re.findall(r'<a href="#outputs\?([^"]+)"[^>]*><title>([^<]*)', page)
    return [(unescape(title), parse_qs(unescape(address))) for address, title in links]


def marked(output, text="output", mark="mark"):
    """A text of an output, with its mark in brackets."""
    start, stop = output[mark]
    return f"{output[text][:start]}«{output[text][start:stop]}»{output[text][stop:]}"
