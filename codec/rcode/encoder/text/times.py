"""Finds how a column spells its dates and times."""

import re

from rcode.format.transforms.table import templates as t

_CLOCK = rb"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<F>\d{1,9}))?)?"
_DATES = (
    rb"(?P<Y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    rb"(?P<d>\d\d?)[-/. ](?:(?P<m>\d\d?)|(?P<N>[A-Z][a-z]{2}))[-/. ](?P<Y>\d{4})",
)
# The scan tries a pattern at a cell's first digit.
_FORMS = [
    re.compile(rb"\D*+(%b)(?!\d)" % form)
    for form in (*(date + rb"(?:[ T:_]%b)?" % _CLOCK for date in _DATES), _CLOCK)
]
_PARTS = dict(zip("YmdHMSFN", range(8), strict=True))
_CLOCK_ENDS = b"", b'"', b"Z", b"]"


def pattern_of(cells: tuple[bytes, ...]) -> bytes:
    """The template that spells most of these cells' times, or nothing."""
    typical = cells[len(cells) // 2]
    form = next((form for form in _FORMS if form.match(typical)), None)
    matches = list(filter(None, map(form.match, cells))) if form else []
    if 2 * len(matches) <= len(cells):
        return b""
    longest = max(matches, key=lambda match: len(match[1]))
    # Numbers between colons are a time only if nothing else follows them.
    if form is _FORMS[-1] and longest.string[longest.end() :].strip() not in _CLOCK_ENDS:
        return b""

    names = sorted((name for name, text in longest.groupdict().items() if text), key=longest.start)
    parts = dict(_PARTS)
    if form is _FORMS[1] and "m" in names and _is_month_first(matches):
        parts["m"], parts["d"] = t.DAY, t.MONTH
    pattern, position = b"", longest.start(1)
    for name in names:
        lengths = [len(match[name]) for match in matches if match[name]]
        digits = max(lengths) if name == "F" else min(lengths)
        pattern += longest.string[position : longest.start(name)]
        pattern += bytes([t.TIME_PART, parts[name], digits])
        position = longest.end(name)
    return pattern


def _is_month_first(matches: list[re.Match[bytes]]) -> bool:
    firsts, seconds = ({int(match[name] or 0) for match in matches} for name in "dm")
    return max(firsts) <= 12 and (max(seconds) > 12 or len(seconds) > len(firsts))
