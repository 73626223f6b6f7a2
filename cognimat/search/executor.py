"""The one way in which searches run their jobs: on the local cores, or on a Dask cluster.

A job is a function of its arguments alone and returns plain data. So no result depends on where
it ran, and the journal can stand in for it.
"""

import itertools
import json
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import loky

from cognimat.errors import InputError, ToolError
from cognimat.search.journal import Journal, code_version, key_of
from cognimat.spec.schema import Spec

log = logging.getLogger(__name__)

CONNECT_SECONDS = 20
#: Jobs that are handed out at a time, for each worker.
_QUEUED = 16

Job = tuple[Any, ...]  #: A function, and then its arguments.


class Executor:
    """With no arguments, it runs every job in the calling thread and keeps nothing."""

    def __init__(
        self, workers: int = 1, journal: Journal | None = None, cluster: Any = None
    ) -> None:
        self.workers, self._journal, self._pool = workers, journal, cluster
        self._local = cluster is None

    def remembered(self, key: Any, compute: Callable[[], Any]) -> tuple[Any, bool]:
        """``compute()``, unless the journal has its result under `key`, and whether it had."""
        if not self._journal:
            return compute(), False
        name = key_of(key)
        if name in self._journal.results:
            return self._journal.results[name], True
        self._journal.add(name, result := compute())
        return result, False

    def map(
        self, jobs: Sequence[Job], advance: Callable[[int], None] = lambda _: None
    ) -> list[Any]:
        """The results, in order. Each is in the journal as soon as it is known."""
        keys = [key_of(job[0].__qualname__, *job[1:]) for job in jobs]
        results = self._journal.results if self._journal else {}
        open_jobs = {key: job for key, job in zip(keys, jobs, strict=True) if key not in results}
        advance(len(jobs) - len(open_jobs))
        names = list(open_jobs)
        for number, result in self.each(list(open_jobs.values())):
            results[names[number]] = result
            if self._journal:
                self._journal.add(names[number], result)
            advance(1)
        return [results[key] for key in keys]

    def each(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Each job's number and result, as it finishes. The journal does not see these."""
        if self._local and self.workers == 1:
            yield from ((n, _run(None, *job)) for n, job in enumerate(jobs))
            return
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                self.workers, initializer=_settle_worker, initargs=(os.getpid(),)
            )
        version = None if self._local else code_version()
        waiting = enumerate(jobs)
        running: dict[futures.Future[Any], int] = {}
        try:
            while True:
                for n, job in itertools.islice(waiting, _QUEUED * self.workers - len(running)):
                    running[self._pool.submit(_run, version, *map(self._placed, job))] = n
                if not running:
                    return
                done, _ = futures.wait(running, return_when=futures.FIRST_COMPLETED)
                yield from ((running.pop(future), future.result()) for future in done)
        except Exception as error:
            lost = isinstance(error, futures.BrokenExecutor | futures.CancelledError)
            if not (lost or type(error).__module__.startswith("distributed")):
                raise
            raise ToolError(
                f"the workers were lost ({error!s:.200}); run the same command again to go on"
            ) from None

    def _placed(self, argument: Any) -> Any:
        """A cluster's workers are in another folder than this process."""
        if self._local or not isinstance(argument, Spec):
            return argument
        return argument.parse(argument.given(), (argument.file or Path("spec")).absolute())

    def close(self) -> None:
        if self._local and self._pool:
            self._pool.shutdown(kill_workers=True)


def _settle_worker(command: int) -> None:
    os.dup2(2, 1)  # what a task prints must not spoil the JSON
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command, which stops them
    threading.Thread(target=_end_with, args=(command,), daemon=True).start()


def _end_with(command: int) -> None:
    """A command that is killed cannot stop its workers, which would wait for ever."""
    while os.getppid() == command:
        time.sleep(0.5)
    os._exit(1)


def _run(version: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
    if version and version != code_version():
        raise ToolError("a worker has another cognimat, NumPy, Gymnasium or cmaes; match them")
    return json.loads(
        json.dumps(function(*arguments), default=str)
    )  # as the journal would give it back


@contextmanager
def executor_for(
    purpose: Any, spec: Spec, out: Path, workers: int | None = None, scheduler: str | None = None
) -> Iterator[Executor]:
    """Its journal lies in `out` until the work is finished. Each `purpose` has its own."""
    if workers and scheduler:
        raise InputError(
            "a cluster has its own workers; leave one out", key="--workers, --scheduler"
        )
    with ExitStack() as stack:
        cluster = None
        if scheduler:
            client = stack.enter_context(_connect(scheduler))
            cluster, workers = client.get_executor(pure=False), sum(client.nthreads().values())
        journal, finished = Journal(out, (purpose, spec)), False
        if journal.results:
            log.warning("Going on from %s finished runs.", f"{len(journal.results):,}")
        executor = Executor(workers or loky.cpu_count(), journal, cluster)
        try:
            yield executor
            finished = True
        except KeyboardInterrupt:
            log.warning("Finished runs are kept in %s; run the same command again to go on.", out)
            raise
        finally:
            executor.close()
            journal.close(finished=finished)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ToolError("--scheduler needs Dask; install cognimat with its extra `dask`") from None
    client = None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        if client:
            client.close()
        raise InputError(
            f"found no cluster with a worker ({error!s:.200}); start `dask scheduler`, and "
            "`dask worker` with its address",
            key="--scheduler",
        ) from None
    return client
