"""Runs the graph on `/clock`, a tick at a time, so that no node's speed changes anything in the flight.

What is published in one tick is delivered in the next, in a fixed order. DDS keeps no order between topics, so each
node says how much it has published, and each tick says how much there is to take.
"""

import json
import os
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from dvg.link.px4 import Port
from dvg.link.wire import TICK_HZ
from dvg.nodes import messages, topics

DELIVERY_S = 20.0  # on the wall clock, after which a message is given up as lost
OPTIONAL_WAIT_S = 20.0  # for a node that the flight can do without, once the others are there
SLOW_S = 60.0
MAX_CATCH_UP_S = 0.25


class NeverRun(ReentrantCallbackGroup):
    """Keeps a subscription from the executor."""

    def can_execute(self, _entity: Any) -> bool:
        return False


@dataclass
class _Inbox:
    topic: topics.Topic
    subscription: Any
    receive: Callable[[Any], None]
    delivered: int = 0
    early: list[Any] = field(default_factory=list)


class _Counted:
    def __init__(self, publisher: Any, name: str, sent: Counter[str]) -> None:
        self._publisher, self._name, self._sent = publisher, name, sent

    def publish(self, message: Any) -> None:
        self._publisher.publish(message)
        self._sent[self._name] += 1


class Lockstep:
    """One node's side of it."""

    def __init__(self, node: Node, signals: list[int]) -> None:
        self.now_s, self._node, self._signals = 0.0, node, signals
        self._sent: Counter[str] = Counter()
        self._inboxes: list[_Inbox] = []
        self._timers: list[list[Any]] = []
        self._group = NeverRun()

    def publisher(self, topic: topics.Topic) -> _Counted:
        return _Counted(self._node.create_publisher(topic.kind, topic.name, topic.lossless()), topic.name, self._sent)

    def subscribe(self, topic: topics.Topic, receive: Callable[[Any], None]) -> None:
        held = self._node.create_subscription(
            topic.kind, topic.name, receive, topic.lossless(), callback_group=self._group
        )
        self._inboxes.append(_Inbox(topic, held, receive))

    def every(self, period_s: float, callback: Callable[[], object]) -> None:
        self._timers.append([0.0, period_s, callback])

    def spin_once(self, executor: Any) -> None:
        raise NotImplementedError

    def _tick(self, totals: dict[str, int]) -> None:
        for inbox in self._inboxes:
            for message in self._take(inbox, totals.get(inbox.topic.name, 0)):
                inbox.receive(message)
        for timer in self._timers:
            due_s, period_s, callback = timer
            if self.now_s >= due_s - 1e-6:
                timer[0] = (due_s if due_s else self.now_s) + period_s
                callback()

    def _take(self, inbox: _Inbox, total: int) -> list[Any]:
        """Where several nodes publish, one's message of this tick may overtake another's of the last."""
        wanted, inbox.delivered, until_s = total - inbox.delivered, total, time.monotonic() + DELIVERY_S
        taken, inbox.early = inbox.early, []
        while len(taken) < wanted and not self._signals:
            with inbox.subscription.handle:
                found = inbox.subscription.handle.take_message(inbox.topic.kind, False)
            if found:
                is_early = inbox.topic.shared and messages.seconds(found[0].header.stamp) >= self.now_s - 1e-6
                (inbox.early if is_early else taken).append(found[0])
            elif time.monotonic() < until_s:
                time.sleep(0.0005)
            else:
                self._node.get_logger().warning(f"a message on {inbox.topic.name} was lost")
                break
        return taken


class Follower(Lockstep):
    def __init__(self, node: Node, signals: list[int]) -> None:
        super().__init__(node, signals)
        self._done = node.create_publisher(topics.TICK_DONE.kind, topics.TICK_DONE.name, topics.TICK_DONE.lossless())
        node.create_subscription(topics.TICK.kind, topics.TICK.name, self._on_tick, topics.TICK.lossless())
        self.subscribe(topics.CLOCK, self._on_clock)
        self._ready = False

    def spin_once(self, executor: Any) -> None:
        if not self._ready:
            self._ready = True
            self._say_done(0)
        executor.spin_once(timeout_sec=0.05)

    def _on_clock(self, message: Clock) -> None:
        self.now_s = messages.seconds(message.clock)

    def _on_tick(self, message: String) -> None:
        totals = json.loads(message.data)
        self._tick(totals)
        self._say_done(totals[topics.CLOCK.name])

    def _say_done(self, tick: int) -> None:
        self._done.publish(String(data=json.dumps([self._node.get_name(), os.getpid(), tick, self._sent])))


class Leader(Lockstep):
    """Ticks once every other node has finished the last, and never faster than the wall clock."""

    def __init__(self, node: Node, signals: list[int], roles: dict[str, bool], say: Callable[[str], None]) -> None:
        """`roles` are the other nodes, each with whether the flight needs it."""
        super().__init__(node, signals)
        self.vehicle: Port | None = None  # whose every pause is a tick
        self._awaited, self._say = dict(roles), say
        self._reports: dict[str, tuple[int, int, dict[str, int]]] = {}
        self._clock = self.publisher(topics.CLOCK)
        self._ticks = node.create_publisher(topics.TICK.kind, topics.TICK.name, topics.TICK.lossless())
        node.create_subscription(
            topics.TICK_DONE.kind, topics.TICK_DONE.name, self._on_done, topics.TICK_DONE.lossless()
        )
        self._ticked_s = self._heard_s = self._due_s = time.monotonic()

    def spin_once(self, executor: Any) -> None:
        executor.spin_once(timeout_sec=0.05 if self._behind() else 0)
        if behind := self._behind():
            self._check_on(behind)
            return
        time.sleep(max(self._due_s - time.monotonic(), 0))
        totals = sum((Counter(sent) for _, _, sent in self._reports.values()), self._sent.copy())
        assert self.vehicle is not None
        self.vehicle.pause()
        self.now_s, self._ticked_s = self.vehicle.now_s(), time.monotonic()
        self._due_s = max(self._due_s + 1 / TICK_HZ, self._ticked_s - MAX_CATCH_UP_S)
        self._clock.publish(Clock(clock=messages.stamp(self.now_s)))
        totals[topics.CLOCK.name] += 1
        self._ticks.publish(String(data=json.dumps(totals)))
        self._tick(totals)

    def _on_done(self, message: String) -> None:
        role, *report = json.loads(message.data)
        self._reports[role], self._heard_s = tuple(report), time.monotonic()

    def _behind(self) -> list[str]:
        """After a signal, nobody is waited for."""
        tick, reports = self._sent[topics.CLOCK.name], self._reports
        return [] if self._signals else [r for r in self._awaited if r not in reports or reports[r][1] < tick]

    def _check_on(self, behind: list[str]) -> None:
        now_s = time.monotonic()
        for role in behind:
            overdue = not any(map(self._awaited.get, behind)) and now_s - self._heard_s > OPTIONAL_WAIT_S
            if not _is_alive(self._reports[role][0]) if role in self._reports else overdue:
                del self._awaited[role]
        if now_s - self._ticked_s > SLOW_S:
            self._ticked_s = now_s
            self._say(f"The clock is waiting for {' and '.join(behind)}")


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
