"""Lays a JSON report out as text, and as HTML in which all that came from the input stays text."""

from __future__ import annotations

from html import escape
from typing import Any, Iterator, Literal, Tuple

_Block = Tuple[Literal["title", "prose", "code"], str]

_WORDS = {
    "confirmed": "已确认",
    "likely": "很可能",
    "note": "提示",
    "Explains": "可解释",
    "Fix": "修复",
    "Next": "下一步",
    "Not read": "未读取",
    "No known cause was found.": "没有找到已知的原因。",
}


def _blocks(report: dict[str, Any]) -> Iterator[_Block]:
    def word(english: str) -> str:
        return _WORDS[english] if report["lang"] == "zh" else english

    def steps(heading: str, items: list[dict[str, Any]]) -> Iterator[_Block]:
        for item in items:
            cost = f" ({item['cost']})" if item.get("cost") else ""
            yield "prose", f"{word(heading)}: {item['text']}{cost}"
            if item.get("command"):
                yield "code", item["command"]

    if not report["findings"]:
        yield "title", report.get("summary") or word("No known cause was found.")
    graded = [(it["certainty"], it) for it in report["findings"]] + [("note", it) for it in report["notices"]]
    for grade, finding in graded:
        yield "title", f"{finding['title']} [{finding['id']}, {word(grade)}]"
        yield "code", "\n".join(f"{it['source']}:{it['line']}: {it['text'].strip()}" for it in finding["evidence"])
        yield "prose", finding["explanation"]
        yield from steps("Explains", [{"text": symptom["title"]} for symptom in finding["explains"]])
        yield from steps("Fix", finding["fixes"])
        yield from steps("Next", finding["next"])
    yield from steps("Next", report["next"])
    yield from steps("Not read", [{"text": f"{it['source']}:{it['line']}: {it['text']}"} for it in report["limits"]])


def as_text(report: dict[str, Any]) -> str:
    indents = {"title": "\n", "prose": "  ", "code": "      "}
    lines = (indents[kind] + line for kind, text in _blocks(report) for line in text.split("\n"))
    return "\n".join(lines).lstrip("\n")


def as_html(report: dict[str, Any]) -> str:
    def with_code(text: str) -> str:
        return "".join(f"<code>{part}</code>" if at % 2 else part for at, part in enumerate(escape(text).split("`")))

    tags = {"title": "h4", "prose": "p"}
    parts = (
        f"<pre>{escape(text)}</pre>" if kind == "code" else f"<{tags[kind]}>{with_code(text)}</{tags[kind]}>"
        for kind, text in _blocks(report)
    )
    # Without these classes, a notebook would set what stands between two dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
