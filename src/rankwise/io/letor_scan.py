"""The kernel that scans LETOR text: `grade qid:QUERY number:value ... # comment`.

Every block ends in a line feed, and every loop here stops at one, so no read passes the end.
Positions are unsigned, which spares each index a check for being negative. No sum of floats is
taken, so an `inner_kernel` has none to reorder.
"""

import numpy as np

from rankwise.core.jit import inner_kernel
from rankwise.core.types import Array, Bytes, Positions, Singles

FIELD_END = 31  # ASCII's own separator

_LINE_END, _SPACE, _HASH, _COLON, _POINT, _PLUS, _MINUS = b"\n #:.+-"
_QID = np.frombuffer(b"qid:", np.uint8)
_DOCID = np.frombuffer(b"#docid = ", np.uint8)
_POWERS = np.array([float(f"1e{n}") for n in range(81)])
_U0, _U1, _U10, _ZERO = (np.uint64(n) for n in (0, 1, 10, ord("0")))
_LARGEST_NUMBER = np.uint64((2**64 - 10) // 10)
_U8, _MILLION = np.uint64(8), np.uint64(10**6)
_SIX_ZEROS = np.uint64(int.from_bytes(b".000000 ", "little"))
_PAST_NINE, _TOP_BITS = np.uint64(0x7F7676767676767F), np.uint64(0x8080808080808080)


@inner_kernel
def _skip_spaces(text: Bytes, at: np.uint64) -> np.uint64:
    while text[at] <= _SPACE and text[at] != _LINE_END:
        at += _U1
    return at


@inner_kernel
def _spells(text: Bytes, at: np.uint64, word: Bytes) -> bool:
    for letter in word:
        if text[at] | 32 != letter | 32 or text[at] <= _SPACE:
            return False
        at += _U1
    return True


@inner_kernel
def _names_item(text: Bytes, at: np.uint64) -> bool:
    """Whether a comment starts as LETOR's own do. Python finds the item in any other."""
    for letter in _DOCID:
        if text[at] != letter:
            return False
        at += _U1
    return bool(text[at] > _SPACE)


@inner_kernel
def _copy_word(text: Bytes, at: np.uint64, keys: Bytes, filled: int) -> tuple[np.uint64, int]:
    """Copy up to a space or a comment."""
    while text[at] > _SPACE and text[at] != _HASH:
        keys[filled] = text[at]
        filled += 1
        at += _U1
    return _skip_spaces(text, at), filled


@inner_kernel
def _digits(text: Bytes, at: np.uint64, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Append the digits at `at` to `value`, which wraps after nineteen of them."""
    while True:
        digit = np.uint64(text[at]) - _ZERO
        if digit >= _U10:
            return at, value
        value = value * _U10 + digit
        at += _U1


@inner_kernel
def _six_places(text: Bytes, at: np.uint64) -> np.uint64:
    """Return the millionths in a point, six digits and a space, as printf writes, or a million."""
    if at + _U8 > np.uint64(len(text)):
        return _MILLION
    word = _U0
    for byte in range(8):  # which is compiled to one load
        word |= np.uint64(text[at + np.uint64(byte)]) << np.uint64(8 * byte)
    word ^= _SIX_ZEROS
    if (word | word + _PAST_NINE) & _TOP_BITS:
        return _MILLION
    # Join neighbours: digits into pairs, pairs into fours, and those two.
    word <<= _U8
    word = (word * _U10 + (word >> _U8)) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(100) + (word >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
    return (word * np.uint64(10_000) + (word >> np.uint64(32))) & np.uint64(0xFFFFFFFF)


@inner_kernel
def _value(text: Bytes, start: np.uint64) -> tuple[np.uint64, np.float32]:
    """Return a decimal number as its nearest double rounded to single, or NaN if unsure.

    Up to 2⁵³ times a power of ten up to 10²², one rounded operation gives the nearest double
    (Clinger, 1990). Past that the double may be a few units off, which matters only if it lies
    that close to the midpoint of two singles.
    """
    unsure = np.float32(np.nan)
    first = start + np.uint64(text[start] == _MINUS or text[start] == _PLUS)
    at, mantissa = _digits(text, first, _U0)
    digits, power = np.int64(at - first), np.int64(0)
    if text[at] == _POINT:
        fraction = at + _U1
        at, mantissa = _digits(text, fraction, mantissa)
        power = -np.int64(at - fraction)
        digits -= power
    if digits > 19:  # leading zeros do not count
        while text[first] == _ZERO or text[first] == _POINT:
            digits -= text[first] == _ZERO and digits > 1
            first += _U1
    if text[at] | 32 == ord("e"):
        sign = text[at + _U1]
        begin = at + _U1 + np.uint64((sign == _MINUS) | (sign == _PLUS))
        at, exponent = _digits(text, begin, _U0)
        if not 0 < at - begin < 5:
            return at, unsure
        power += -np.int64(exponent) if sign == _MINUS else np.int64(exponent)
    if not 0 < digits <= 19 or not -80 <= power <= 19:
        return at, unsure
    double = mantissa / _POWERS[-power] if power < 0 else mantissa * _POWERS[power]
    inexact = mantissa > np.uint64(2**53) or power < -22
    if inexact and np.float32(double * (1 - 1e-15)) != np.float32(double * (1 + 1e-15)):
        return at, unsure
    return at, np.float32(-double if text[start] == _MINUS else double)


@inner_kernel
def scan(
    text: Bytes, keys: Bytes, rows: Positions, numbers: Array, values: Singles, odd: Positions
) -> tuple[int, int, int, int, np.int64]:
    """Fill the arrays. Return the lines, rows, key bytes and odd values done, and where it stopped.

    That is short of the end only at a word that is not a feature. `keys` gets a line of grade,
    query, and item or comment for each row, and `rows` its line and its number of entries. `odd`
    gets the entry and the position of each value that is left for Python to read.
    """
    at, entry = _U0, _U0
    line = row = filled = odds = 0
    while at < np.uint64(len(text)):
        at = _skip_spaces(text, at)
        if text[at] == _LINE_END or text[at] == _HASH:
            while text[at] != _LINE_END:
                at += _U1
            at, line = at + _U1, line + 1
            continue
        if not _spells(text, at, _QID):
            at, filled = _copy_word(text, at, keys, filled)
        keys[filled] = FIELD_END
        filled += 1
        if _spells(text, at, _QID):
            at, filled = _copy_word(text, at + np.uint64(len(_QID)), keys, filled)
        keys[filled] = FIELD_END
        first = entry
        while text[at] != _LINE_END and text[at] != _HASH:
            colon, number = _digits(text, at, _U0)
            if text[colon] != _COLON or colon == at or not _fits(text, at, colon):
                return line, row, filled, odds, np.int64(at)
            point, whole = _digits(text, colon + _U1, _U0)
            places = _six_places(text, point)
            if places < _MILLION and point - colon < _U10:
                millionths = np.int64(whole * _MILLION + places)
                numbers[entry], values[entry] = number, millionths / 1e6
                at, entry = _skip_spaces(text, point + _U8), entry + _U1
                continue
            at, value = _value(text, colon + _U1)
            if np.isnan(value) or (text[at] > _SPACE and text[at] != _HASH):
                odd[odds, 0], odd[odds, 1] = entry, colon + _U1
                odds += 1
                while text[at] > _SPACE and text[at] != _HASH:
                    at += _U1
            numbers[entry], values[entry] = number, value
            entry += _U1
            at = _skip_spaces(text, at)
        filled += 1
        if _names_item(text, at):
            at += np.uint64(len(_DOCID))
            while text[at] > _SPACE:
                keys[filled] = text[at]
                at, filled = at + _U1, filled + 1
            while text[at] != _LINE_END:
                at += _U1
        keys[filled] = FIELD_END
        filled += 1
        while text[at] != _LINE_END:
            keys[filled] = max(text[at], _SPACE)
            at, filled = at + _U1, filled + 1
        keys[filled] = _LINE_END
        rows[row, 0], rows[row, 1] = line, entry - first
        at, line, row, filled = at + _U1, line + 1, row + 1, filled + 1
    return line, row, filled, odds, np.int64(at)


@inner_kernel
def _fits(text: Bytes, start: np.uint64, stop: np.uint64) -> bool:
    """Whether these digits make a number below 2⁶⁴."""
    if stop - start < 20:
        return True
    number = _U0
    for at in range(start, stop):
        if number > _LARGEST_NUMBER:
            return False
        number = number * _U10 + np.uint64(text[at]) - _ZERO
    return True
