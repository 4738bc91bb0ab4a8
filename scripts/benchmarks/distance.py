"""A distant machine, which a proxy on loopback stands in for."""

import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def in_background(work: Callable[..., None], *args: socket.socket) -> None:
    threading.Thread(target=work, args=args, daemon=True).start()


class Proxy:
    """Passes connections on to a port, and holds all bytes back for the same time."""

    def __init__(self, port: int, delay: float) -> None:
        self.port, self.delay = port, delay
        # Each piece has its due time and its receiver. An empty one ends a stream, and None the proxy.
        self.under_way: queue.SimpleQueue[tuple[float, socket.socket, bytes] | None] = queue.SimpleQueue()

    def accept(self, listener: socket.socket) -> None:
        with suppress(OSError):  # the listener has been shut down
            while True:
                in_background(self.connect, listener.accept()[0])

    def connect(self, near: socket.socket) -> None:
        with suppress(ConnectionError):  # the caller sees its connection close
            far = socket.create_connection((LOOPBACK, self.port))
            for end in near, far:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            in_background(self.receive, near, far)
            self.receive(far, near)

    def receive(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 18):
                self.under_way.put((time.monotonic() + self.delay, target, data))
        self.under_way.put((time.monotonic() + self.delay, target, b""))

    def deliver(self) -> None:
        while piece := self.under_way.get():
            due, target, data = piece
            time.sleep(max(0, due - time.monotonic()))
            with suppress(OSError):  # the receiver has gone
                if data:
                    target.sendall(data)
                else:
                    target.shutdown(socket.SHUT_WR)


@contextmanager
def far_from(port: int, round_trip: float) -> Iterator[int]:
    """Yields a port that leads to the given one, and adds so many seconds to the way there and back."""
    proxy = Proxy(port, round_trip / 2)
    with socket.create_server((LOOPBACK, 0), backlog=1024) as listener:
        in_background(proxy.accept, listener)
        in_background(proxy.deliver)
        try:
            yield listener.getsockname()[1]
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            proxy.under_way.put(None)
