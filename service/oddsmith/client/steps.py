"""How one definition of a call serves both clients.

A call is a generator. It yields steps (a request to send, seconds to pause, work to do), gets each step's result
back, and returns the reply. `Blocking` and `Awaiting` are the only code that knows how to carry a step out.
"""

import asyncio
from collections.abc import Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager
from functools import wraps
from time import sleep
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import httpx

P = ParamSpec("P")
R = TypeVar("R")

Step = httpx.Request | float | Callable[[], Any]
Steps = Generator[Step, Any, R]


class _Run(Generic[R]):
    """A call under way: iterating gives its steps, and hands it the result or the error of each."""

    reply: R

    def __init__(self, steps: Steps[R]) -> None:
        self._steps = steps
        self.result: object = None

    def __iter__(self) -> Iterator[Step]:
        while True:
            result = self.result
            try:
                step = self._steps.throw(result) if isinstance(result, BaseException) else self._steps.send(result)
            except StopIteration as done:
                self.reply = done.value
                return
            yield step

    @contextmanager
    def passing_errors_on(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:  # an interrupt or a cancellation too, so that the call can tidy up
            self.result = error


class Blocking:
    _http: httpx.Client

    def _run(self, steps: Steps[R]) -> R:
        run = _Run(steps)
        for step in run:
            with run.passing_errors_on():
                run.result = self._take(step)
        return run.reply

    def _take(self, step: Step) -> object:
        if isinstance(step, httpx.Request):
            return self._http.send(step)
        if callable(step):
            return step()
        sleep(step)
        return None

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Awaiting:
    _http: httpx.AsyncClient

    async def _run(self, steps: Steps[R]) -> R:
        run = _Run(steps)
        for step in run:
            with run.passing_errors_on():
                run.result = await self._take(step)
        return run.reply

    async def _take(self, step: Step) -> object:
        if isinstance(step, httpx.Request):
            return await self._http.send(step)
        return await (asyncio.to_thread(step) if callable(step) else asyncio.sleep(step))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class Call(Generic[P, R]):
    """Decorates a generator method, which becomes a plain method of `Blocking` and a coroutine of `Awaiting`."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[R]]) -> None:
        @wraps(steps)
        def blocking(client: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> R:
            return client._run(steps(client, *args, **kwargs))

        @wraps(steps)
        async def awaiting(client: Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> R:
            return await client._run(steps(client, *args, **kwargs))

        self._blocking, self._awaiting = blocking, awaiting

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, client: Blocking | Awaiting | None, owner: type) -> Callable[..., Any]:
        function = self._awaiting if issubclass(owner, Awaiting) else self._blocking
        return function if client is None else MethodType(function, client)
