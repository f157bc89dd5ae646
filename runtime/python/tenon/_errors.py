"""The exceptions and the logger. The native module calls the functions."""

import logging
import os
import traceback
from typing import NoReturn

logger = logging.getLogger("tenon")


class Error(RuntimeError):
    """Any failure of tenon but a lack of memory, which is a MemoryError."""


class InvalidArgument(Error, ValueError):
    """A model, a file, an input or an option is at fault."""


class NoSuchFile(InvalidArgument):
    """A session was given a path at which there is nothing."""


class InvalidProtobuf(InvalidArgument):
    """A session was given something that is not an encoded model."""


class InvalidGraph(InvalidArgument):
    """A session was given a model that is malformed, or that its options do not fit."""


class Unsupported(Error, NotImplementedError):
    """The request is valid, and tenon cannot carry it out."""


class ViolationError(Error):
    """The checker refuted a rewrite, and was asked to fail."""


class Cancelled(Error):
    """The run was ended through `RunOptions.terminate`."""


# By the numbers of StatusCode.
_ERRORS: dict[int, type[Exception]] = {
    1: InvalidArgument,
    2: Unsupported,
    3: ViolationError,
    4: Cancelled,
    5: MemoryError,
}


def raise_error(code: int, message: str) -> NoReturn:
    raise _ERRORS.get(code, Error)(message)


def log(is_warning: bool, message: str) -> None:
    logger.log(logging.WARNING if is_warning else logging.INFO, "%s", message)


def describe(error: BaseException) -> str:
    """The exception, and then its traceback without the package's own frames."""
    package = os.path.dirname(__file__) + os.sep
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(package)]
    summary = list(report.format_exception_only())
    lines = list(report.format())
    text = "".join(summary + lines[: len(lines) - len(summary)]).rstrip()
    return text.encode(errors="backslashreplace").decode()
