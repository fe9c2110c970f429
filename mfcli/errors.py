"""Every failure that `mf` foresees. A message is one line: the cause, then the remedy if any."""


class MfError(Exception):
    """Base of all our errors."""


class OptionError(MfError, ValueError):
    """An option is out of range, or does not go with another."""


class InputError(MfError):
    """An input is missing, unreadable or of the wrong kind."""


class LimitError(InputError):
    """An input is past a stated limit."""


class TargetError(MfError):
    """A requested quality or size cannot be met."""


class OutputError(MfError):
    """An output cannot be written."""
