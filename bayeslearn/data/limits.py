"""How large an input may be. Each limit is far above real use, so passing one signals a mistake."""

from bayeslearn.errors import InputError

MAX_BYTES = 2_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_JOINED_CELLS = 100_000_000  # trials times the columns of a table of people
MAX_CUES = 10_000
MAX_CUES_TOGETHER = 64
MAX_OPTIONS = 10_000
MAX_SLOTS = 64  # options on offer, or features, on one trial
MAX_NODES = 1_001


def within_limit(where: str, count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{where}: {count:,} {what} is over the limit of {limit:,}. {remedy}")


def within_row_limit(where: str, rows: int) -> None:
    within_limit(where, rows, MAX_ROWS, "rows", "Split the data by experiment.")
