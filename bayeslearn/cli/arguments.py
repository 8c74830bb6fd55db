"""The command's arguments. Each is stored under the study key that it stands for."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

ANALYSES = (
    *("bic", "new-participant", "sensitivity", "marginal-likelihood", "bayes-factors"),
    *("predictions", "trajectories"),
)
_DATA = "a CSV, TSV, Excel or Parquet file, or several, or a folder or pattern of them"
_DESIGN = "a design's name, or a data file whose schedule is used"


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
    _add(run, _prior_only, _running, _sampler)

    fit = command("fit", "fit and compare models of one data file, and write a report")
    fit.add_argument("data", metavar="DATA", nargs="+", help=_DATA)
    fit.add_argument("--quantiles", action="store_true", help="also fit RT quantiles by G²")
    fit.add_argument("--marginal-likelihood", action="store_true", help="even of a single model")
    _several(fit, "--skip", help="leave an analysis out", choices=ANALYSES, metavar=None)
    _add(fit, _models, _held_out, _prior_only, _running, _reading, _changes, _sampler)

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
    _held_out(report)
    report.add_argument("--cores", type=int, metavar="N", help="by default, all")
    return top


def _add(command: ArgumentParser, *groups: Callable[[ArgumentParser], None]) -> None:
    for add in groups:
        add(command)


def _several(group: Any, flag: str, metavar: str | None = "NAME", **options: Any) -> None:
    group.add_argument(flag, action="append", default=[], metavar=metavar, **options)


def _pairs(group: Any, flag: str, dest: str, form: str, text: str, value: Callable = str) -> None:
    """A flag that takes NAME=VALUE, and can be repeated."""

    def pair(argument: str) -> tuple[str, Any]:
        try:
            name, content = argument.split("=", 1)
            return name.strip(), value(content)
        except ValueError:
            raise ArgumentTypeError(f"expected {form}, not {argument!r}") from None

    _several(group, flag, form, dest=dest, type=pair, help=text)


def _numbers(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"expected numbers, not {text!r}") from None


def _output(group: Any, metavar: str, text: str, default: str | None = None) -> None:
    group.add_argument("--out", metavar=metavar, default=default, help=f"where to write; {text}")
    group.add_argument("--overwrite", action="store_true", help="replace different results there")


def _models(command: ArgumentParser) -> None:
    text = "repeat it for rival models; `bayeslearn models` lists them"
    _several(command, "--model", dest="models", required=True, help=text)


def _held_out(command: ArgumentParser) -> None:
    text = "also predict and score these trials, which are not fitted"
    command.add_argument("--held-out", metavar="DATA", nargs="+", help=text)


def _prior_only(command: ArgumentParser) -> None:
    text = "fit nothing: report what the priors predict"
    command.add_argument("--prior-only", action="store_const", const=True, help=text)


def _running(command: ArgumentParser) -> None:
    group = command.add_argument_group("running")
    _output(group, "DIR", "by default results/<name>")
    group.add_argument("--seed", type=int, metavar="N", help="by default the study's, or 1")
    group.add_argument("--cores", "--workers", type=int, metavar="N", help="by default, all")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")
    group.add_argument("--quiet", action="store_true", help="show no progress")


def _sampler(command: ArgumentParser) -> None:
    group = command.add_argument_group("sampler (the defaults are meant to be left alone)")
    group.add_argument("--draws", type=int, metavar="N", help="per chain, in the first attempt")
    group.add_argument("--tune", type=int, metavar="N", help="warm-up draws per chain")
    group.add_argument("--chains", type=int, metavar="N", help="convergence needs four")
    group.add_argument("--target-accept", type=float, metavar="P", help="higher for smaller steps")
    group.add_argument("--attempts", type=int, metavar="N", help="the most to make at converging")


def _reading(command: ArgumentParser) -> None:
    group = command.add_argument_group("reading the data")
    _pairs(group, "--column", "columns", "ROLE=HEADER", "give a column a role; ROLE= for none")
    _pairs(group, "--keep", "keep", "HEADER=A,B", "read only these rows", lambda x: x.split(","))
    add, numbers = group.add_argument, dict[str, Any](nargs="+", type=_numbers)
    add("--deadline", type=float, metavar="SECONDS", help="score a miss as no response by then")
    add("--rt-window", metavar=("FASTEST", "SLOWEST"), help="censor times outside it", **numbers)
    add("--scale", metavar=("LOW HIGH", "STEP"), help="of ratings; by default 0 100", **numbers)
    add("--upper", metavar="LABEL", help="the category at the upper bound")
    add("--rt-unit", choices=("s", "ms"), help="where the times do not make it evident")
    add("--encoding", metavar="NAME", help="of text, if not UTF-8, UTF-16 or cp1252")
    add("--sheet", metavar="NAME", help="of a workbook, or * for all")
    add("--match-case", action=BooleanOptionalAction, help="whether labels a and A differ")
    words = dict[str, Any](nargs="+", action="extend", type=lambda text: text.split(","))
    add("--labels", metavar="A,B", help="the options, where responses do not show them", **words)
    add("--missing", metavar="CODE", help="responses that mean none, such as -1", **words)
    add("--positions", metavar="A,B", help="the responses for the columns of options", **words)
    add("--na", choices=("label", "empty"), help="what NA, null and None are as identifiers")
    add("--carry", metavar="HEADER", help="more columns for a saved fit to keep", **words)
    add("--people", metavar="FILE", help="a table with a row for each participant")
    add("--require", metavar="HEADER", help="leave out people with no value there", **words)
    add(
        "--no-split-cues",
        dest="split_cues",
        action="store_const",
        const=False,
        help="x+y is one cue",
    )


def _changes(command: ArgumentParser) -> None:
    group = command.add_argument_group("changes to every model that has the parameter")
    _pairs(group, "--fix", "fixed", "NAME=NUMBER", "hold a parameter at a value", float)
    _several(group, "--share", dest="shared", help="estimate one value for everyone")
    _several(group, "--include", help="estimate a parameter that a model leaves out")
    _pairs(group, "--effect", "effects", "NAME=COLUMNS", 'as in "boundary=group * block"')
    _pairs(group, "--prior", "priors", "NAME.KEY=NUMBER", "KEY is median, sd or spread", float)
    _pairs(group, "--ceiling", "ceilings", "NAME=NUMBER", "move an upper bound", float)
    group.add_argument("--round-to", type=float, metavar="STEP", help="the step of +rounding")
    group.add_argument("--reward-unit", type=float, metavar="X", help="what payoffs are divided by")
    text = "let parameters correlate across people"
    group.add_argument("--correlated", action="store_const", const=True, help=text)
    text = "the column of sessions, for test-retest reliability"
    group.add_argument("--retest", metavar="HEADER", help=text)


def _simulating(command: ArgumentParser) -> None:
    add = command.add_argument
    add("design", metavar="DESIGN", nargs="+", help=_DESIGN)
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", metavar="NAME", help="the model that responds")
    source.add_argument("--fit", metavar="FILE", help="or a saved fit, whose posterior responds")
    _pairs(command, "--set", "parameters", "NAME=NUMBER", "by default, typical values", float)
    _pairs(command, "--spread", "spreads", "NAME=NUMBER", "link-scale SD between people", float)
    add("--participants", type=int, metavar="N", help="for a named design")
    add("--trials", type=int, metavar="N", help="per person, for a named design")
    add("--seed", type=int, metavar="N", default=1, help="by default 1")
    _output(command, "FILE", "by default, standard output")
    add("--truth", metavar="FILE", help="also write each person's true values there")
    _reading(command)


def _recovering(command: ArgumentParser) -> None:
    add = command.add_argument
    add("design", metavar="DESIGN", nargs="+", help=_DESIGN)
    _models(command)
    add(
        "--check",
        choices=("parameters", "models", "calibration"),
        help="by default, parameters for one model, and models for several",
    )
    add("--replicates", type=int, metavar="N", help="simulated experiments")
    add("--participants", type=int, metavar="N", nargs="+", help="several make a sweep")
    add("--trials", type=int, metavar="N", nargs="+", help="per person; several make a sweep")
    add("--method", choices=("bayes", "ml", "both"), help="by default bayes")
    add("--truth", metavar="SOURCE", help="prior (the default), typical, or a saved fit")
    add("--interval", type=float, metavar="P", help="whose coverage is counted; by default 0.9")
    _add(command, _running, _reading, _changes, _sampler)
