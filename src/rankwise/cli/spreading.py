"""Flags that take several values in a row, which the parser knows only as repeats."""

from collections.abc import Sequence

_SEVERAL = ("--beside", "--categorical", "--monotone")


def spread(arguments: Sequence[str]) -> list[str]:
    """Repeat such a flag before each word up to the next flag, unless the user repeats it.

    >>> spread(["--beside", "a", "b", "--out", "m"])
    ['--beside', 'a', '--beside', 'b', '--out', 'm']
    >>> spread(["--beside", "a", "--beside", "b", "data"])
    ['--beside', 'a', '--beside', 'b', 'data']
    """
    words: list[str] = []
    flag = None
    for word in arguments:
        if word.startswith("-"):
            flag = word if word in _SEVERAL and arguments.count(word) == 1 else None
        elif flag is not None and words[-1] != flag:
            words.append(flag)
        words.append(word)
    return words
