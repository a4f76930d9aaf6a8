"""The short traceback that every error gets, whether or not an array is at fault."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from nbdiag.diagnose.exceptions import message_of, notes_of, related_to
from nbdiag.report import Excerpt, Frame, Hidden, Repeated, Report
from nbdiag.source import MAX_SOURCE, Site, Unit

_OUTER_FRAMES, _INNER_FRAMES = 10, 20
_DESCRIBED_FRAMES = 12
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")


def outline(error: BaseException, sites: Sequence[Site]) -> Report:
    frames = tuple(fold(sites))
    related, omitted = related_to(error)
    deepest = next((site.unit for site in reversed(sites) if site.unit), None)
    return Report(
        ename=type(error).__name__,
        message=message_of(error),
        frames=frames,
        location=next((frame.place for frame in reversed(frames) if isinstance(frame, Frame)), None),
        notes=notes_of(error, sites[-1] if sites else None),
        related=related,
        remarks=(*_limits(deepest), *([f"{omitted:,} more related exceptions are not shown"] if omitted else [])),
    )


def fold(sites: Sequence[Site]) -> Iterator[Frame | Hidden | Repeated]:
    """The user's frames, with a count for each run of library frames and of repeats."""
    sites = _without_plumbing(sites)
    shown = _worth_showing([site for site in sites if site.unit])
    for is_shown, group in groupby(sites, shown.__contains__):
        run = list(group)
        if is_shown:
            yield from (_frame(site, site.unit) for site in run if site.unit)
        elif own := [site for site in run if site.unit]:
            repeated = {site.code: site for site in own if any(site.code is other.code for other in shown)}
            yield Repeated(len(run), tuple(filter(None, map(_function_name, repeated.values()))))
        else:
            packages = dict.fromkeys(site.module.partition(".")[0] for site in run if site.module)
            described = (f"{site.module}:{site.line} in {_function_name(site)}" for site in run[:_DESCRIBED_FRAMES])
            yield Hidden(len(run), tuple(packages), tuple(described))


def _without_plumbing(sites: Sequence[Site]) -> list[Site]:
    """Drop IPython's way into the user's code, and frames that only lead to a later one in the same statement."""
    kept: list[Site] = []
    for site, below in pairwise([*sites, None]):
        if site is None or (not kept and site.module.startswith("IPython.")):
            continue
        if site.unit and site.unit.run_by and site.unit.cell is not None and site.function is None:
            outer, line = site.unit.run_by
            magic = next((i for i, above in enumerate(kept) if (above.unit, above.line) == (outer, line)), len(kept))
            del kept[magic:]
        if not (site.unit and below and below.unit is site.unit and below.function in _COMPREHENSIONS):
            kept.append(site)
    return kept


def _worth_showing(own: list[Site]) -> set[Site]:
    """A line that recurs is shown as IPython shows it: its first two visits and its last."""
    lines = [(site.unit, site.line) for site in own]
    if len(set(lines)) < len(lines):
        from stack_data.utils import highlight_unique

        own = [site for site, (_, is_notable) in zip(own, highlight_unique(lines), strict=True) if is_notable]
    return {*own[:_OUTER_FRAMES], *own[-_INNER_FRAMES:]}


def _frame(site: Site, unit: Unit) -> Frame:
    excerpt = unit.excerpt(site.node) if site.node else Excerpt((unit.line(site.line)[:1000],))
    return Frame(unit.place(site.line), _function_name(site), excerpt)


def _function_name(site: Site) -> str | None:
    if site.function is None or site.code is None:
        return site.function
    parts = [part for part in site.code.co_qualname.split(".") if part not in _COMPREHENSIONS]
    return ".".join(parts).removesuffix(".<locals>").rpartition("<locals>.")[2] or None


def _limits(unit: Unit | None) -> Iterator[str]:
    if unit and len(unit.code) > MAX_SOURCE:
        yield f"this source is over the limit of {MAX_SOURCE:,} characters, so its operands were not looked for"
    elif unit and not unit.code:
        yield f"{unit.filename} has changed since this code was loaded from it; reload it to run the new code"
