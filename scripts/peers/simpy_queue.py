#!/usr/bin/env python3
"""Prints how many tasks a second SimPy takes through an M/M/1 queue that is 90% busy.

A store and two long-lived processes: quicker in SimPy than a resource and a process for each task.
"""

from collections.abc import Generator
from random import expovariate
from time import perf_counter

from simpy import Environment, Event, Store

TASKS = 200_000
ARRIVAL_RATE = 0.9
SERVICE_RATE = 1.0

Process = Generator[Event, float, None]


def submit(world: Environment, backlog: Store) -> Process:
    for _ in range(TASKS):
        yield world.timeout(expovariate(ARRIVAL_RATE))
        backlog.put(world.now)


def work(world: Environment, backlog: Store, latencies: list[float]) -> Process:
    for _ in range(TASKS):
        due = yield backlog.get()
        yield world.timeout(expovariate(SERVICE_RATE))
        latencies.append(world.now - due)


def tasks_a_second() -> float:
    world = Environment()
    backlog = Store(world)
    latencies: list[float] = []
    world.process(submit(world, backlog))
    world.process(work(world, backlog, latencies))
    began = perf_counter()
    world.run()
    return len(latencies) / (perf_counter() - began)


if __name__ == "__main__":
    print(tasks_a_second())
