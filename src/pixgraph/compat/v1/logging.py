"""TensorFlow 1's logging functions, on the logger "pixgraph"."""

from logging import DEBUG, ERROR, FATAL, INFO, WARNING as WARN

from pixgraph._src.api.host import get_logger as _get_logger

_logger = _get_logger()

debug, info, warning, error = _logger.debug, _logger.info, _logger.warning, _logger.error
warn, fatal = warning, _logger.critical
get_verbosity, set_verbosity = _logger.getEffectiveLevel, _logger.setLevel

__all__ = [
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "debug",
    "error",
    "fatal",
    "get_verbosity",
    "info",
    "set_verbosity",
    "warn",
    "warning",
]
