"""`Secret`: wraps a key, so that logs, tracebacks and debug pages cannot print it."""


class Secret:
    """A key that tracebacks, logs and Django's debug page cannot print.

    Pass the result of `reveal()` straight on: a variable that held it would be shown.
    """

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        self._value = value

    def __repr__(self) -> str:
        return "<secret>"

    def __bool__(self) -> bool:
        return bool(self._value)

    def reveal(self) -> str:
        return self._value
