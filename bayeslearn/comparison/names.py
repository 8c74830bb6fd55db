"""Names for several fits of one model."""

from collections.abc import Iterable


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with " (2)" and so on after any that is already taken."""
    taken: list[str] = []
    for base in names:
        name, repeats = base, 1
        while name in taken:
            repeats += 1
            name = f"{base} ({repeats})"
        taken.append(name)
    return taken
