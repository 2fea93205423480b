"""Errors that are the user's to mend."""


class InputError(Exception):
    """A mistake in the user's files, settings or machine: one message, no traceback, exit code 2.

    The message names the file, the column and the cause, and never holds a person id.
    """


class LakeBusyError(Exception):
    """Another process is writing to the lake."""
