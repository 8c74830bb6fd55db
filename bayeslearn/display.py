"""What people see of objects and of progress, in a terminal or a notebook."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import pandas as pd

_DAY = 86_400  # jobs can take minutes, so time remaining is judged from the whole run


class Displayed:
    """An object that is shown, as text or as HTML, from the sentences and tables of `_shown`."""

    def _shown(self) -> Iterable[str | pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(x if isinstance(x, str) else x.to_string() for x in self._shown())

    def _repr_html_(self) -> str:
        paragraph = '<p style="white-space: pre-wrap">{}</p>'.format
        parts = (paragraph(escape(x)) if isinstance(x, str) else x.to_html() for x in self._shown())
        # The classes keep a notebook from reading dollar signs in labels as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


@contextmanager
def progress_bar(shown: bool, amount: str, **task: Any) -> Iterator[Callable[..., None]]:
    """Yield rich's `update` for one task. `amount` is a template, shown before the time left."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console, label = Console(stderr=True), TextColumn("{task.description}", markup=False)
    bar = Progress(
        *(label, BarColumn(), amount, TimeRemainingColumn(), "left"),
        console=console,
        disable=not shown or console.is_jupyter,  # there, rich would need ipywidgets
        transient=True,
        speed_estimate_period=_DAY,
    )
    number, cell = bar.add_task(**task), None
    if shown and console.is_jupyter:
        from IPython.display import display

        cell = display(bar, display_id=True)

    def update(**changes: Any) -> None:
        bar.update(number, **changes)
        if cell:
            cell.update(bar)

    try:
        with bar:
            yield update
    finally:
        if cell:
            cell.update({"text/plain": ""}, raw=True)
