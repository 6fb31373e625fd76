"""The two calls."""

from __future__ import annotations

import os
import subprocess
import traceback
from typing import Iterable, Union

from ._program import run
from ._report import Report

#: A log as text or bytes, the path of a file, folder or archive, or an exception.
Input = Union[str, bytes, bytearray, "os.PathLike[str]", BaseException]

_Path = Union[str, "os.PathLike[str]"]


def diagnose(
    *inputs: Input | Iterable[Input],
    lang: str | None = None,
    rules: _Path | Iterable[_Path] = (),
    ignore: str | Iterable[str] = (),
) -> Report:
    """Diagnoses the inputs together.

    A `str` is always the log itself, and never a file's name: pass a `pathlib.Path` for that. `lang` is `en` or `zh`,
    by default the locale's. `rules` are folders of site rules, and `ignore` are the ids of causes to leave out.
    Raises `WhyfailError` if an input cannot be read.
    """
    single = (str, bytes, bytearray, os.PathLike, BaseException)
    items = [item for given in inputs for item in ([given] if isinstance(given, single) else given)]
    paths = [os.fspath(item) for item in items if isinstance(item, os.PathLike)]
    texts = [_as_bytes(item) for item in items if not isinstance(item, os.PathLike)]
    # To the program, `-` is its standard input.
    names = ["./-" if path == "-" else path for path in paths] + (["-"] if texts or not paths else [])
    return run([*_options(lang, rules, ignore), "--", *names], b"\n".join(texts))


def check(
    *paths: _Path | Iterable[_Path],
    against: _Path | Iterable[_Path] = (),
    strict: bool = False,
    lang: str | None = None,
    rules: _Path | Iterable[_Path] = (),
    ignore: str | Iterable[str] = (),
) -> Report:
    """Says whether programs, libraries, wheels or environments will load, without running them.

    `against` is what `whyfail check --against` takes: a system such as `centos7`, a bundle, a sysroot or `tags`.
    Raises `WhyfailError` if a path cannot be checked, and under `strict` also if a part of it cannot.
    """
    options = [*_options(lang, rules, ignore), *(f"--against={target}" for target in _names(against))]
    return run(["check", *options, *["--strict"] * strict, "--", *(name for path in paths for name in _names(path))])


def _names(given: _Path | Iterable[_Path]) -> list[str]:
    return [os.fspath(name) for name in ([given] if isinstance(given, (str, os.PathLike)) else given)]


def _options(lang: str | None, rules: _Path | Iterable[_Path], ignore: str | Iterable[str]) -> list[str]:
    values = [("format", "json"), *([("lang", lang)] if lang else [])]
    values += [("rules", folder) for folder in _names(rules)] + [("ignore", cause) for cause in _names(ignore)]
    return [f"--{option}={value}" for option, value in values]


def _as_bytes(item: object) -> bytes:
    if isinstance(item, BaseException):
        lines = traceback.format_exception(type(item), item, item.__traceback__)
        # A failed child's own words are not in the exception's message.
        is_of_child = isinstance(item, (subprocess.CalledProcessError, subprocess.TimeoutExpired))
        printed = [getattr(item, stream) for stream in ("stdout", "stderr")] if is_of_child else []
        return b"\n".join(_as_bytes(part) for part in [*printed, "".join(lines)] if part)
    if isinstance(item, str):
        return item.encode(errors="backslashreplace")
    if isinstance(item, (bytes, bytearray)):
        return bytes(item)
    raise TypeError(f"whyfail reads text, bytes, paths and exceptions, not {type(item).__name__}")
