class FarlaneError(Exception):
    """Something the user can put right. The message names the cause and the fix, and is shown without a traceback."""


class SetupError(FarlaneError):
    """A fault of the set-up and not of one input, so that going on to the next input is pointless."""
