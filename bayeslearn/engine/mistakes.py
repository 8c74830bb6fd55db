"""What can go wrong while a learner runs."""

from bayeslearn.errors import InputError

MOST_TABLE_BYTES = 2**30  # in one run
OTHER, INDEX, EARLY, ONCE, TABLE_SIZE, COVARIATE = range(6)
_CAUSES = {
    OTHER: "an error was raised, such as for an index beyond the end of an array",
    INDEX: "an index is out of range. A missed response is -1",
    EARLY: "feedback is read before the choice or prediction that it follows",
    ONCE: "every trial needs one choice or prediction, in order, and then any second choice",
    COVARIATE: "a signal named in `effects` must be recorded on every trial, before the response",
    TABLE_SIZE: "a table's size is negative, or one run's tables take more than 1 GB",
}


class Mistake(InputError):
    """Raised by compiled code, with the cause, the learner's line (0 for none) and the trial."""

    @property
    def cause(self) -> str:
        return _CAUSES[self.args[0]]

    def __str__(self) -> str:
        return f"At line {self.args[1]} of the learner, {self.cause}."
