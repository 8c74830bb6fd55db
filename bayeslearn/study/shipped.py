"""The study files that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped_studies() -> dict[str, Path]:
    """A wheel holds `models` inside the package, and a checkout holds it alongside."""
    folder = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}
