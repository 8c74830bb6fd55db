"""The command's arguments. Most flags are gathered into tables of a study file's keys."""

import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

ANALYSES = (
    *("bic", "new-participant", "sensitivity", "marginal-likelihood", "bayes-factors"),
    *("predictions", "trajectories"),
)
_DATA = "a CSV, TSV, Excel or Parquet file, or several, or a folder or pattern of them"
_DESIGN = "a design's name, or a data file whose schedule is used"
_HELD_OUT = "also predict and score these trials, which are not fitted"


def parser() -> ArgumentParser:
    top = ArgumentParser(
        "bayeslearn",
        description="Hierarchical Bayesian inference on models of human learning.",
        epilog="Try: bayeslearn run quickstart. Exit status: 0 done, 2 bad input, 3 finished but "
        "not converged, 130 interrupted.",
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {version('bayeslearn')}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> ArgumentParser:
        sentence = f"{text[0].upper()}{text[1:]}."
        return commands.add_parser(name, help=text, description=sentence, allow_abbrev=False)

    run = command("run", "run a study file, and write its report")
    run.add_argument("study", metavar="STUDY", help="a TOML file, or a shipped study's name")
    _running(run)

    fit = command("fit", "fit and compare models of one data file, and write a report")
    fit.add_argument("data", metavar="DATA", nargs="+", help=_DATA)
    fit.add_argument("--quantiles", action="store_true", help="also fit RT quantiles by G²")
    fit.add_argument("--held-out", metavar="DATA", nargs="+", help=_HELD_OUT)
    fit.add_argument("--marginal-likelihood", action="store_true", help="even of a single model")
    fit.add_argument("--skip", action="append", default=[], choices=ANALYSES, help="an analysis")
    _models(fit)
    _reading(fit)
    _running(fit)

    check = command("check", "show how a data file is understood, and account for its trials")
    check.add_argument("data", metavar="DATA", nargs="+", help=_DATA)
    check.add_argument("--model", metavar="NAME", help="read the file as this model would")
    _reading(check)

    init = command("init", "write a commented study file for a data file")
    init.add_argument("data", metavar="DATA", nargs="+", help=_DATA)
    _output(init, "FILE", "by default study.toml", "study.toml")
    _reading(init)

    models = command("models", "list the models, designs and shipped studies")
    models.add_argument("name", metavar="NAME", nargs="?", help="show one model's parameters")

    _simulating(command("simulate", "simulate trials from a model, as CSV"))
    _recovering(command("recover", "check on simulated data what a design can measure"))

    report = command("report", "write a report from saved fits, with no new sampling")
    report.add_argument("fits", metavar="PATH", nargs="+", help="a results folder, or .nc files")
    _output(report, "DIR", "for .nc files; by default results/report")
    report.add_argument("--held-out", metavar="DATA", nargs="+", help=_HELD_OUT)
    report.add_argument("--cores", type=int, metavar="N", help="by default, all")
    return top


def _table(command: ArgumentParser, table: str, title: str) -> Callable[..., None]:
    """A function that adds flags under a title. Each sets a key of `table`, by default its name."""
    group = command.add_argument_group(title)
    command.set_defaults(**{table: {}})

    def add(
        flag: str, form: Any, text: str, type: Any = str, key: str = "", **options: Any
    ) -> None:
        class Store(Action):
            def __call__(self, _: Any, flags: Namespace, given: Any, __: Any = None) -> None:
                for value in (given or [self.const]) if "nargs" in options else [given]:
                    entry = {key or flag[2:].replace("-", "_"): value}
                    setattr(flags, table, _merged(getattr(flags, table), entry))

        options |= {"nargs": 0} if "const" in options else {}
        group.add_argument(
            flag, action=Store, dest=table, metavar=form, help=text, type=type, **options
        )

    return add


def _merged(old: Any, new: Any) -> Any:
    """A repeated flag adds to a list or table, and replaces anything else."""
    if isinstance(old, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) else new


def _one(text: str) -> list[str]:
    return [text]


def _words(text: str) -> list[str]:
    return text.split(",")


def _numbers(text: str) -> list[float]:
    try:
        return list(map(float, _words(text)))
    except ValueError:
        raise ArgumentTypeError(f"expected numbers, not {text!r}") from None


def _named(parse: Callable[[str], Any]) -> Callable[[str], dict[str, Any]]:
    def entry(text: str) -> dict[str, Any]:
        try:
            name, value = text.split("=", 1)
            return {name.strip(): parse(value)}
        except ValueError:
            form = "NAME=NUMBER" if parse is float else "NAME=VALUE"
            raise ArgumentTypeError(f"expected {form}, not {text!r}") from None

    return entry


def _prior(text: str) -> dict[str, dict[str, float]]:
    ((label, value),) = _named(float)(text).items()
    name, *key = re.split(r"\.(?![^[]*\])", label, maxsplit=1)  # a column's name may hold dots
    return {name: {"".join(key) or "median": value}}


def _output(group: Any, metavar: str, text: str, default: str | None = None) -> None:
    group.add_argument("--out", metavar=metavar, default=default, help=f"where to write; {text}")
    group.add_argument("--overwrite", action="store_true", help="replace different results there")


def _running(command: ArgumentParser, fits_data: bool = True) -> None:
    add = _table(command, "keys", "the study")
    add("--seed", "N", "by default the study's, or 1", int)
    if fits_data:
        add("--prior-only", None, "fit nothing: report what the priors predict", const=True)
    group = command.add_argument_group("running")
    _output(group, "DIR", "by default results/<name>")
    group.add_argument("--cores", "--workers", type=int, metavar="N", help="by default, all")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    group.add_argument("--quiet", action="store_true", help="show no progress")
    add = _table(command, "sampler", "sampler (the defaults are meant to be left alone)")
    add("--draws", "N", "per chain, in the first attempt", int)
    add("--tune", "N", "warm-up draws per chain", int)
    add("--chains", "N", "convergence needs four", int)
    add("--target-accept", "P", "higher for smaller steps", float)
    add("--attempts", "N", "the most to make at converging", int)


def _reading(command: ArgumentParser) -> None:
    add = _table(command, "reading", "reading the data")
    add("--column", "ROLE=HEADER", "give a column a role; ROLE= for none", _named(_one), "columns")
    add("--keep", "HEADER=A,B", "read only these rows", _named(_words))
    add("--deadline", "SECONDS", "score a miss as no response by then", float)
    add("--rt-window", ("FASTEST", "SLOWEST"), "censor times outside it", _numbers, nargs="+")
    add("--scale", ("LOW HIGH", "STEP"), "of ratings; by default 0 100", _numbers, nargs="+")
    add("--upper", "LABEL", "the category at the upper bound")
    add("--rt-unit", None, "where the times do not make it evident", choices=("s", "ms"))
    add("--encoding", "NAME", "of text, if not UTF-8, UTF-16 or cp1252")
    add("--sheet", "NAME", "of a workbook, or * for all")
    add("--match-case", None, "labels a and A differ", const=True)
    add("--no-match-case", None, "they are the same", key="match_case", const=False)
    add("--labels", "A,B", "the options, where responses do not show them", _words, nargs="+")
    add("--missing", "CODE", "responses that mean none, such as -1", _words, nargs="+")
    add("--positions", "A,B", "the responses for the columns of options", _words, nargs="+")
    add("--na", None, "what NA, null and None are as identifiers", choices=("label", "empty"))
    add("--carry", "HEADER", "more columns for a saved fit to keep", _words, nargs="+")
    add("--people", "FILE", "a table with a row for each participant")
    add("--require", "HEADER", "leave out people with no value there", _words, nargs="+")
    add("--no-split-cues", None, "x+y is one cue", key="split_cues", const=False)


def _models(command: ArgumentParser) -> None:
    add = _table(command, "keys", "models, and changes to each that has the parameter")
    text = "repeat it for rival models; `bayeslearn models` lists them"
    add("--model", "NAME", text, _one, "models", required=True)
    add("--fix", "NAME=NUMBER", "hold a parameter at a value", _named(float), "fixed")
    add("--share", "NAME", "estimate one value for everyone", _one, "shared")
    add("--include", "NAME", "estimate a parameter that a model leaves out", _one)
    add("--effect", "NAME=COLUMNS", 'as in "boundary=group * block"', _named(_one), "effects")
    add("--prior", "NAME.KEY=NUMBER", "KEY is median, sd or spread", _prior, "priors")
    add("--ceiling", "NAME=NUMBER", "move an upper bound", _named(float), "ceilings")
    add("--round-to", "STEP", "the step of +rounding", float)
    add("--reward-unit", "X", "what payoffs are divided by", float)
    add("--correlated", None, "let parameters correlate across people", const=True)
    add("--retest", "HEADER", "the column of sessions, for test-retest reliability")


def _simulating(command: ArgumentParser) -> None:
    command.add_argument("design", metavar="DESIGN", nargs="+", help=_DESIGN)
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", metavar="NAME", help="the model that responds")
    source.add_argument("--fit", metavar="FILE", help="or a saved fit, whose posterior responds")
    _output(command, "FILE", "by default, standard output")
    command.add_argument("--truth", metavar="FILE", help="also write each person's true values")
    add = _table(command, "simulation", "the simulation")
    add("--set", "NAME=NUMBER", "by default, typical values", _named(float), "parameters")
    add("--spread", "NAME=NUMBER", "link-scale SD between people", _named(float), "spreads")
    add("--participants", "N", "for a named design", int)
    add("--trials", "N", "per person, for a named design", int)
    add("--seed", "N", "by default 1", int)
    _reading(command)


def _recovering(command: ArgumentParser) -> None:
    command.add_argument("design", metavar="DESIGN", nargs="+", help=_DESIGN)
    add = _table(command, "check", "the check")
    text = "by default, parameters for one model, and models for several"
    add("--check", None, text, choices=("parameters", "models", "calibration"))
    add("--replicates", "N", "simulated experiments", int)
    add("--participants", "N", "several make a sweep", _numbers, nargs="+")
    add("--trials", "N", "per person; several make a sweep", _numbers, nargs="+")
    add("--method", None, "by default bayes", choices=("bayes", "ml", "both"))
    add("--truth", "SOURCE", "prior (the default), typical, or a saved fit")
    add("--interval", "P", "whose coverage is counted; by default 0.9", float)
    _models(command)
    _reading(command)
    _running(command, fits_data=False)
