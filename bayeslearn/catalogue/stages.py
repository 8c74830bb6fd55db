"""Every built-in learner and response rule, found in their folders."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from bayeslearn import learners, responses
from bayeslearn.engine.stages import Learner, ResponseRule


def _declared[T](folder: ModuleType, kind: type[T]) -> list[T]:
    modules = (import_module(f"{folder.__name__}.{x.name}") for x in iter_modules(folder.__path__))
    found = {id(x): x for module in modules for x in vars(module).values() if isinstance(x, kind)}
    return list(found.values())


LEARNERS = {learner.name: learner for learner in _declared(learners, Learner)}
RESPONSE_RULES = _declared(responses, ResponseRule)


def rules_for(learner: Learner) -> dict[str, ResponseRule]:
    """The rules that suit a learner, by name. Its default comes first."""
    default = {"categories": "diffusion", "options": "choice", "ratings": "softmax"}[learner.task]
    suitable = [rule for rule in RESPONSE_RULES if rule.suits(learner)]
    # Of two forms of one rule, the one with the parameters that the learner names; else the first.
    suitable.sort(
        key=lambda rule: (rule.name != default, -len(rule.names & {*learner.rule_parameters}))
    )
    rules: dict[str, ResponseRule] = {}
    for rule in suitable:
        rules.setdefault(rule.name, rule.adapted(learner))
    return rules
