"""The exception tree. Every message names the cause and, where there is one, the remedy."""


class StreamrecError(Exception):
    """The base of every error that streamrec raises on purpose."""


class InvalidEvent(StreamrecError, ValueError):
    """An event breaks its schema or a limit."""


class InvalidArgument(StreamrecError, ValueError):
    """A setting or an argument has a value that cannot be used."""


class SourceError(StreamrecError):
    """A file or Reddit's API cannot be read."""


class StoreError(StreamrecError):
    """Redis cannot be used as it is set up."""


class StoreUnavailable(StoreError):
    """Redis is down, full, read-only or being rebuilt. The same call may work later."""


class LogError(StreamrecError):
    """Kafka cannot be reached, or its topics cannot be used as they are."""


class TooLittleData(StreamrecError):
    """There are too few events for an evaluation to mean anything."""
