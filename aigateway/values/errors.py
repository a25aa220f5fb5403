"""The base of every error, and the error that a value raises when it is given a bad argument.

The other errors carry values, so they are a layer above, in `aigateway.exceptions`. Code outside
this package imports these two from there as well.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from uuid import UUID

from django.utils.translation import gettext


class AiError(Exception):
    """Catch this to degrade a feature whatever went wrong.

    `str(error)` is English. A message that merchants read is given as a `gettext_noop` template
    with `params`, so that `translated()` can put it in their language.
    """

    log_id: UUID | None = None

    def __init__(self, message: str, *, params: Mapping[str, object] | None = None) -> None:
        super().__init__(message % params if params else message)
        self.template = message
        self.params = params

    def translated(self) -> str:
        message = gettext(self.template)
        return message % self.params if self.params else message


class InvalidAiArgumentError(AiError, ValueError):
    """A value is not acceptable. `field` names the argument."""

    # What else was wrong with the same write, where that could be told.
    others: Sequence[InvalidAiArgumentError] = ()

    def __init__(
        self, message: str, *, field: str = "", params: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(message, params=params)
        self.field = field
