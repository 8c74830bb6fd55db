import pytest

from bayeslearn.sampler.density import Density


@pytest.fixture
def cliff_at_first(monkeypatch):
    """The first chains' density falls off a cliff just beyond where they start, so they diverge."""
    evaluate, seen = Density.evaluate, {}

    def with_cliff(density, position):
        point = evaluate(density, position)
        is_over = seen.setdefault("first", density) is density and position[0] > 2
        return point._replace(log_density=point.log_density - 1e4 * is_over)

    monkeypatch.setattr(Density, "evaluate", with_cliff)
