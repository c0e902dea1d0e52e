"""The kernel that cuts a text into cells, and each cell into a template and its values."""

from typing import Any

import numpy as np
from numba import int64, uint64

from rcode.encoder.text import dialect as d
from rcode.encoder.text.numbers import (
    MAX_PADDING,
    add_blank,
    add_number,
    add_time,
    packed_style,
    read_digits,
)
from rcode.encoder.text.tokens import (
    HOLE,
    KEY_FIELDS,
    LONGEST_TEMPLATE,
    PADDING,
    Scan,
    add_instruction,
    add_literal,
    add_token,
    byte_at,
    entry_of,
    hash_of,
    is_digit,
    is_letter,
    stream_of,
)
from rcode.format.transforms.table import templates as t
from rcode.format.transforms.table.spelling import COMMA, LOWER_E, MINUS, PLUS, POINT, SPACE, ZERO
from rcode.kernels import jit
from rcode.kernels.vector import Vector, load, lowest_one, to_bits

NEWLINE, RETURN, QUOTE, SEMICOLON, COLON, EQUALS, UNDERSCORE, BRACE, HASH, PERCENT = b'\n\r";:=_{#%'
_LONGEST_LITERAL = 16
_LONGEST_KEY = 48
_LONGEST_QUOTE = 2**16
_PLAIN_CELL_BYTES = 9  # of the template "repeat, integer, next"


@jit.inline
def _ends_line(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == RETURN)


@jit.inline
def _marks(window: Vector, byte: int) -> int:
    return to_bits(window == np.uint8(byte))


@jit.inline
def _past_quotes(scan: Scan, opening: int, size: int) -> int:
    for position in range(opening + 1, min(opening + _LONGEST_QUOTE, size), PADDING):
        found = _marks(load(scan.text, position, PADDING), QUOTE)
        if found:
            return position + lowest_one(found) + 1
    return opening + 1


@jit.inline
def _end_of_cell(scan: Scan, field: Any, start: int, size: int) -> int:
    syntax, position = scan.syntax, start
    if syntax.single_digits and field.is_matrix and is_digit(byte_at(scan, start)):
        return start + 1
    separator = NEWLINE if field.to_line_end else syntax.separator
    other = SEMICOLON if field.keyed else NEWLINE
    quote = QUOTE if syntax.quoted and not field.to_line_end else NEWLINE
    while separator == SPACE and byte_at(scan, position) == SPACE:
        position += 1
    while True:
        window = load(scan.text, position, PADDING)
        found = _marks(window, NEWLINE) | _marks(window, RETURN) | _marks(window, separator)
        found |= _marks(window, other) | _marks(window, quote)
        position += lowest_one(found | (1 << PADDING))
        if found and byte_at(scan, position) != QUOTE:
            break
        if found:
            # One that follows a letter or a digit opens nothing, so a stray quote does not last.
            before = byte_at(scan, position - 1) if position > start else 0
            opens = not (is_letter(before) | is_digit(before) | (before == POINT))
            position = _past_quotes(scan, position, size) if opens else position + 1

    after = position
    while separator == SPACE and byte_at(scan, after) == SPACE:
        after += 1
    if _ends_line(byte_at(scan, after)):
        return after
    return max(after - 1, position) if syntax.alignment < 0 else position


@jit.inline
def _add_word(scan: Scan, field: Any, slot: int, start: int, stop: int, is_blank: bool) -> None:
    stream = stream_of(scan, field, slot)
    salt = stream * scan.syntax.surveying  # a survey counts each stream's words apart
    entry, is_new = entry_of(scan, hash_of(scan.text, start, stop, salt), start, stop - start)
    add_token(scan, stream, entry)
    if is_blank:
        add_instruction(scan, t.WORD, stream)
    field.words += 1
    field.new_words += is_new


@jit.inline
def _add_pieces(scan: Scan, field: Any, start: int, stop: int) -> tuple[int, int]:
    """Add a cell's numbers, words and punctuation. Returns how many numbers and words it has."""
    position, numbers, words, group, place = start, 0, 0, 0, 0
    while position < stop:
        first, is_word = position, False
        while first < stop and not is_digit(byte_at(scan, first)):
            byte = byte_at(scan, first)
            is_word |= is_letter(byte) | (byte < t.LITERAL) | (byte > 127)
            first += 1
        if scan.totals[0].template > LONGEST_TEMPLATE:
            first, is_word = stop, True

        signed = padded = first
        if position < first < stop:
            # A hyphen after a digit or a letter, as in a date or a name, is no sign.
            sign = byte_at(scan, first - 1)
            if (sign == MINUS) | (sign == PLUS):
                is_apart = first - 1 > position and not is_letter(byte_at(scan, first - 2))
                signed = padded = first - (is_apart or first - 1 == start)
            least = max(position, signed - MAX_PADDING) if scan.syntax.alignment > 0 else signed
            while padded > least and byte_at(scan, padded - 1) == SPACE:
                padded -= 1
        if is_word or padded - position > _LONGEST_LITERAL:
            _add_word(
                scan, field, d.PIECE_SLOTS + min(numbers, d.PIECES - 1), position, padded, True
            )
            words += 1
        else:
            add_literal(scan, position, padded)
        if first == stop:
            break

        # A comma makes a list, whose length does not shift the numbers that follow it.
        if numbers and byte_at(scan, position) == COMMA:
            place = min(place + 1, d.LIST_PLACES - 1)
        elif numbers:
            group, place = min(group + 1, d.GROUPS - 1), 0
        numbers += 1
        if numbers == 1 and field.time_pattern[0] and padded == first:
            position = add_time(scan, field, first, stop)
            if position > first:
                continue
        slot = d.NUMBER_SLOTS + group * d.LIST_PLACES + place
        stream = stream_of(scan, field, slot)
        value, position = read_digits(scan, first, stop)
        after = byte_at(scan, position)
        goes_on = (after == scan.syntax.point) | (after | 0x20 == LOWER_E)
        is_padded = (padded < first) | ((byte_at(scan, first) == ZERO) & (position > first + 1))
        is_styled = (packed_style(scan, stream) != 0) | (scan.syntax.alignment < 0)
        if goes_on | is_padded | is_styled | scan.syntax.surveying:
            position = add_number(scan, field, slot, padded, signed, first, stop)
        else:
            add_blank(scan, stream, value, 0)
    return numbers, words


@jit.inline
def _take_key(scan: Scan, start: int, stop: int) -> tuple[int, int]:
    """Where the value of `key=value`, `key "value"` or `"key": value` begins, and its field."""
    position, stop = start, min(stop, start + _LONGEST_KEY)
    while byte_at(scan, position) in (SPACE, BRACE, QUOTE) and position < stop:
        position += 1
    first = position
    while position < stop:
        byte = byte_at(scan, position)
        if not (is_letter(byte) | is_digit(byte) | (byte == UNDERSCORE) | (byte == POINT)):
            break
        position += 1
    hashed = hash_of(scan.text, first, position, 0) | uint64(1)
    position += byte_at(scan, position) == QUOTE
    if position < stop and is_letter(byte_at(scan, first)):  # noqa: SIM102
        if byte_at(scan, position) in (EQUALS, COLON, SPACE):
            for probe in range(KEY_FIELDS // 4):
                place = (int64(hashed >> uint64(32)) + probe) % KEY_FIELDS
                if not scan.keys[place] or scan.keys[place] == hashed:
                    scan.keys[place] = hashed
                    return position + 1, scan.fields.size - KEY_FIELDS + place
    return start, -1


@jit.inline
def _add_cell(scan: Scan, field: Any, start: int, stop: int) -> None:
    totals = scan.totals[0]
    tokens, template = totals.tokens, totals.template
    field.cells += 1
    field.bytes += stop - start
    is_blank = True
    if not field.is_word:
        numbers, words = _add_pieces(scan, field, start, stop)
        field.numbers += numbers
        if not field.is_matrix or (numbers == 1 and not words):
            return
        totals.tokens, totals.template = tokens, template
        if scan.syntax.holes:  # the cell keeps its place in the matrix
            stream, is_blank = stream_of(scan, field, d.NUMBER_SLOTS), False
            add_blank(scan, stream, HOLE, packed_style(scan, stream))
    _add_word(scan, field, d.WORD_SLOT, start, stop, is_blank)


@jit.inline
def _finish_template(scan: Scan, field: Any, following: int) -> int:
    add_instruction(scan, t.NEXT, following)
    totals = scan.totals[0]
    hashed = hash_of(scan.template, 0, totals.template, -1)
    entry, is_new = entry_of(scan, hashed, totals.pool, totals.template)
    if is_new:
        for place in range(totals.template):
            scan.pool[totals.pool + place] = scan.template[place]
        totals.pool += totals.template
        totals.full |= totals.pool > scan.pool.size - scan.template.size
        field.templates += 1
    return entry


@jit.inline
def _extend_run(scan: Scan, stream: int, ending: int, position: int, most: int) -> tuple[int, int]:
    """Take up to `most` plain integers that end as the one before `position` did."""
    size, count, tokens = scan.text.size - PADDING, 0, scan.totals[0].tokens
    first, last = byte_at(scan, position - ending), byte_at(scan, position - 1)
    while count < most:
        if ending:
            value, end = read_digits(scan, position, size - ending)
            fits = (byte_at(scan, end) == first) & (byte_at(scan, end + ending - 1) == last)
            fits &= (end == position + 1) | ((end > position) & (byte_at(scan, position) != ZERO))
        else:
            value, end = byte_at(scan, position) - ZERO, position + 1
            fits = is_digit(byte_at(scan, position)) & is_digit(byte_at(scan, end))
        if not fits:
            break
        scan.sequence[uint64(tokens + count)] = stream
        scan.values[uint64(tokens + count)] = value
        position, count = end + ending, count + 1
    scan.totals[0].tokens += count
    return position, count


@jit.inline
def _field_of_line(scan: Scan, position: int) -> int:
    """The one field of all the line's cells, or -1 for a row of the table."""
    syntax, byte = scan.syntax, byte_at(scan, position)
    is_comment = syntax.comments & ((byte == HASH) | (byte == PERCENT))
    if is_comment | _ends_line(byte) | (position < syntax.header_start):
        return d.LINE_FIELD
    return d.HEADER_FIELD if position < syntax.header_stop else -1


@jit.kernel
def scan_text(scan: Scan, by_column: np.ndarray) -> bool:
    """Returns False if the text has too many different words or templates."""
    return _scan_cells(scan, by_column)


@jit.helper
def _scan_cells(scan: Scan, by_column: np.ndarray) -> bool:
    totals, size, last_column = scan.totals[0], scan.text.size - PADDING, by_column.size - 1
    position = column = choice = run_template = run_token = int64(0)
    line_field = _field_of_line(scan, position)
    while position < size:
        if totals.full or totals.tokens + LONGEST_TEMPLATE + size - position > scan.values.size:
            return False
        owner = line_field if line_field >= 0 else by_column[min(column, last_column)]
        field = scan.fields[owner]
        stop = _end_of_cell(scan, field, position, size)
        token, totals.template = totals.tokens, 0
        add_token(scan, choice, 0)
        is_last = _ends_line(byte_at(scan, stop))
        is_whole_line = by_column[0] == owner and not (column or scan.syntax.single_digits)
        repeats = field.has_runs and (is_whole_line if is_last else column < field.last_column)
        if repeats:
            add_instruction(scan, t.REPEAT, stream_of(scan, field, d.REPEAT_SLOT))
            add_token(scan, stream_of(scan, field, d.REPEAT_SLOT), 0)
        value_field = field
        if field.keyed:
            start, keyed = _take_key(scan, position, stop)
            add_literal(scan, position, start)
            position, value_field = start, scan.fields[keyed if keyed >= 0 else owner]
        _add_cell(scan, value_field, position, stop)

        byte = byte_at(scan, stop)
        ending = int64(stop < size)
        if scan.syntax.single_digits and not is_last and byte != scan.syntax.separator:
            ending = int64(0)
        ending += byte == RETURN and stop + 1 < size and byte_at(scan, stop + 1) == NEWLINE
        position = stop + ending
        add_literal(scan, stop, position)
        if is_last:
            column, choice, line_field = int64(0), int64(0), _field_of_line(scan, position)
        else:
            column += byte == scan.syntax.separator
            following = line_field if line_field >= 0 else by_column[min(column, last_column)]
            slot = d.AFTER_RUN_SLOT if repeats else d.TEMPLATE_SLOT
            choice = stream_of(scan, scan.fields[following], slot)
        template = scan.values[token] = _finish_template(scan, value_field, choice)

        if template != run_template or not repeats:
            run_template, run_token = template, token + 1
        else:
            scan.values[run_token] += 1
            totals.tokens -= 2
            for moved in range(token, totals.tokens):
                scan.sequence[moved] = scan.sequence[moved + 2]
                scan.values[moved] = scan.values[moved + 2]
        is_plain = totals.template == _PLAIN_CELL_BYTES + ending and scan.template[3] == t.INTEGER
        is_plain &= repeats and not (scan.syntax.single_digits and ending)
        if field.is_matrix and is_plain and position < size and line_field < 0:
            most = size if is_last else field.last_column - column
            stream = int64(field.streams[d.NUMBER_SLOTS])
            position, count = _extend_run(scan, stream, ending, position, most)
            scan.values[run_token] += count
            field.cells += count
            if is_last:
                line_field = _field_of_line(scan, position)
            elif ending:
                column += count
    return not totals.full
