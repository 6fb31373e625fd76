"""The report as typed objects. Their fields are those of the JSON report, which docs/report.schema.json describes."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Literal

from . import _show


@dataclass(frozen=True)
class Evidence:
    """A line of the input. `span` is the start and the end of the telling part of `text`."""

    source: str
    line: int
    text: str
    label: str
    span: list[int]
    primary: bool


@dataclass(frozen=True)
class Step:
    """What to do next."""

    text: str
    command: str | None


@dataclass(frozen=True)
class Fix:
    """A cure, with its command for a shell and what it costs."""

    text: str
    command: str | None
    cost: str | None
    dockerfile: str | None = None


@dataclass(frozen=True)
class Symptom:
    """Something that a finding accounts for."""

    id: str
    title: str
    evidence: list[Evidence]
    hosts: list[str]
    ranks: list[int]
    count: int


@dataclass(frozen=True)
class Finding:
    """A root problem, or a notice. Match on `id`, and take what it is about from `values`; texts may be reworded."""

    id: str
    certainty: Literal["confirmed", "likely"]
    state: Literal["current", "past"]
    blame: Literal["application", "environment", "driver", "hardware", "unknown"]
    title: str
    explanation: str
    evidence: list[Evidence]
    explains: list[Symptom]
    fixes: list[Fix]
    next: list[Step]
    hosts: list[str]
    ranks: list[int]
    count: int
    minor: bool
    picture: dict[str, Any] | None
    values: dict[str, str | list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    """How the last run in the input ended."""

    kind: Literal["exception", "error", "signal", "cancelled", "finished"]
    text: str
    evidence: list[Evidence]


@dataclass(frozen=True)
class Event:
    """The first time that a finding or a symptom showed on a host."""

    id: str
    title: str
    root: bool
    host: str | None
    time: str
    seconds: int
    source: str
    line: int


@dataclass(frozen=True)
class Limit:
    """A place where the input passed a limit, so that a part of it was not read."""

    kind: str
    source: str
    line: int
    text: str


@dataclass(frozen=True)
class Report:
    """The findings, the one to act on first. `print` shows them, and so does a notebook. `json` is the whole report."""

    schema: int
    findings: list[Finding]
    notices: list[Finding]
    next: list[Step]
    timeline: list[Event]
    recognised: list[str]
    limits: list[Limit]
    lang: Literal["en", "zh"]
    json: dict[str, Any] = field(repr=False, compare=False)
    ending: Ending | None = None
    summary: str | None = None
    resolution: str | None = None
    machine: dict[str, Any] | None = None
    crashed_tests: list[dict[str, Any]] = field(default_factory=list)
    matrix: list[dict[str, Any]] = field(default_factory=list)

    def __str__(self) -> str:
        return _show.as_text(self.json)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return _show.as_html(self.json)


#: The type of each field that holds objects of ours.
_PARTS: dict[str, Any] = {
    "findings": Finding,
    "notices": Finding,
    "evidence": Evidence,
    "explains": Symptom,
    "fixes": Fix,
    "next": Step,
    "timeline": Event,
    "limits": Limit,
    "ending": Ending,
}


def _parse(kind: Any, data: Any) -> Any:
    if isinstance(data, list):
        return [_parse(kind, item) for item in data]
    known = [own.name for own in fields(kind) if own.name in data]
    return kind(**{name: _parse(_PARTS[name], data[name]) if name in _PARTS else data[name] for name in known})


def parse_report(data: dict[str, Any]) -> Report:
    report: Report = _parse(Report, {**data, "json": data})
    return report
