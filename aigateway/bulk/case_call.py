"""The call that replays a comparison's case, which may be any turn of an agent's conversation."""

from collections.abc import AsyncGenerator, Sequence

from aigateway.agent.turn import Turn
from aigateway.calls.replays import Replay
from aigateway.values import StreamEvent


class CaseCall(Replay, Turn):
    """As in the agent's loop, a model that takes no tools reads of them in its instructions."""

    def events(self) -> AsyncGenerator[Sequence[StreamEvent]]:
        """The loop would let a model try again after a malformed tool call. Here it has failed."""
        return super(Turn, self).events()
