"""Ranges for `warpgauge profile`. They do nothing in a program that is not being profiled.

Where this package is not installed, a profiled program gets this file alone as `warpgauge`, on its own Python.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def find_agent() -> ctypes.CDLL | None:
    process = ctypes.CDLL(None)
    if not hasattr(process, "warpgauge_agent_start_range"):
        return None
    process.warpgauge_agent_start_range.restype = ctypes.c_uint64
    process.warpgauge_agent_end_range.argtypes = [ctypes.c_uint64]
    return process


AGENT = find_agent()


class range:
    """Names a part of the program, in a `with` statement or as a decorator. `--range NAME` profiles only that part."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f'a range takes a name, as in warpgauge.range("step"), not {name!r}')
        self.name = name
        self.open_by_thread: dict[int, list[int]] = {}

    def __enter__(self) -> range:
        if AGENT is not None:
            started = AGENT.warpgauge_agent_start_range(self.name.encode(errors="replace"))
            self.open_by_thread.setdefault(threading.get_ident(), []).append(started)
        return self

    def __exit__(self, *exception: object) -> None:
        if AGENT is not None:
            # A generator may go on in another thread.
            started = self.open_by_thread.get(threading.get_ident()) or next(filter(None, self.open_by_thread.values()))
            AGENT.warpgauge_agent_end_range(started.pop())

    def __call__(self, function: Function) -> Function:
        """The range of a coroutine or a generator lasts until that has finished."""

        def call(*arguments: Any, **named: Any) -> Any:
            with range(self.name):
                return function(*arguments, **named)

        async def wait(*arguments: Any, **named: Any) -> Any:
            with range(self.name):
                return await function(*arguments, **named)

        def generate(*arguments: Any, **named: Any) -> Any:
            with range(self.name):
                return (yield from function(*arguments, **named))

        if inspect.isasyncgenfunction(function):
            raise TypeError("put the range inside an asynchronous generator, in a `with` statement")
        if AGENT is None:
            return function
        is_generator = inspect.isgeneratorfunction(function)
        wrapper = wait if inspect.iscoroutinefunction(function) else generate if is_generator else call
        return cast(Function, functools.wraps(function)(wrapper))


def start() -> None:
    """Opens the range "profiler", as cudaProfilerStart does."""
    if AGENT is not None:
        AGENT.warpgauge_agent_switch(1)


def stop() -> None:
    """Ends what `start` opened."""
    if AGENT is not None:
        AGENT.warpgauge_agent_switch(0)


end = stop
