"""What the Python drivers share: plans in on stdin, transcripts out on stdout."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, final

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

Json = dict[str, Any]


class Call(TypedDict):
    name: str
    arguments: Json
    progress: bool


@final
class Launch(TypedDict):
    command: str
    args: list[str]
    env: dict[str, str]


@final
class Address(TypedDict):
    url: str
    type: Literal["http", "sse"]


class Plan(TypedDict):
    server: Launch | Address
    era: Literal["legacy", "auto"]
    calls: list[Call]


@dataclass
class Transcript:
    protocol: str | None = None
    tools: list[Json] = field(default_factory=list)
    answers: list[Json] = field(default_factory=list)
    progress: list[tuple[float, float | None]] = field(default_factory=list)

    async def on_progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.progress.append((progress, total))


def as_received(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


def main(follow: Callable[[Plan], Awaitable[Transcript]]) -> None:
    async def follow_all(plans: list[Plan]) -> list[Transcript]:
        return [await follow(plan) for plan in plans]

    transcripts = asyncio.run(follow_all(json.load(sys.stdin)))
    json.dump(to_jsonable_python(transcripts), sys.stdout)
