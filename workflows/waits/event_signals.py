"""Takes the events that other systems send, and at a root hands them to the runs under it that wait for them."""

from ...core.kinds import Event
from ...core.runs.events import EventReceived, WaitBegan, WaitEnded
from ...core.tree.signals import Tell
from ...core.waits.sending import SEND, received
from ..engine.decision_signals import DecisionInbox
from ..engine.event_log import EventLog
from ..tree.signal_channel import SignalChannel


class EventInbox:
    def __init__(self, log: EventLog, decisions: DecisionInbox, channel: SignalChannel) -> None:
        self._log = log
        self._state = log.state
        self._decisions = decisions
        self._channel = channel
        self._early: list[list[bytes]] | None = []
        """The signals that came before the run had a state to judge them by."""
        log.listeners.append(self._recorded)

    def listen(self) -> None:
        early, self._early = self._early or [], None
        for arguments in early:
            self.receive(arguments)

    def receive(self, arguments: list[bytes]) -> None:
        if self._early is not None:
            self._early.append(arguments)
        elif self._state.setup.version == 1:  # it refuses the signal as unknown, and must do so again in a replay
            self._decisions.receive(SEND, arguments)
        elif not self._state.ended:
            self._log.record(received(self._state, arguments))

    def _recorded(self, event: Event) -> None:
        if not isinstance(event, EventReceived | WaitBegan | WaitEnded):
            return None
        waits = self._state.waits
        for wait in waits.open.values() if waits.kept else ():
            if wait.run != self._state.id and (due := waits.event_for(wait)):
                self._channel.send(wait.run, Tell(told=EventReceived(name=due.name, data=due.data)))
                return self._log.record(WaitEnded(run=wait.run, step=wait.step, took_event=True))
