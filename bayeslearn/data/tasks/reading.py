"""What every kind of task is read from."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslearn.data.options import Options
from bayeslearn.data.roles import Roles
from bayeslearn.data.sheet import Sheet
from bayeslearn.data.wording import counted


@dataclass(frozen=True)
class Reading:
    sheet: Sheet  # in learning order
    roles: Roles
    options: Options
    notes: list[str]

    def headers(self, role: str) -> tuple[str, ...]:
        """A role's columns, unless they are all empty."""
        headers = self.roles.get(role, ())
        return headers if any(map(self.sheet.has_values, headers)) else ()

    def header(self, role: str) -> str:
        """A role's first column, or "" if it has none with values."""
        return next(iter(self.headers(role)), "")

    def without_missing(self, header: str) -> Sheet:
        """The sheet, with the user's codes for no response made empty in one column."""
        if not self.options.missing:
            return self.sheet
        codes, words = set(map(str.casefold, self.options.missing)), self.sheet.words(header)
        coded = words.lookup([name.casefold() in codes for name in words.names], False)
        column = self.sheet.frame[header].mask(coded)
        return replace(self.sheet, frame=self.sheet.frame.assign(**{header: column}))

    def note_untaught(self, what: str, untaught: np.ndarray) -> None:
        if untaught.any():
            self.notes.append(
                f"There is no {what}, and so no learning, on "
                f"{counted(int(untaught.sum()), 'trial')} "
                f"(the first is {self.sheet.mention(int(untaught.argmax()))})."
            )
