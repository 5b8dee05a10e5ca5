"""People's preferences between a report's clips, kept beside it."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from dvg.evaluation.measures import interval
from dvg_geometry.errors import DvgError
from dvg_geometry.stored import Stored, read_stored

CONTENTS, VOTES = "report.json", "votes.jsonl"


class Contents(Stored):
    policies: list[str]
    runs: list[int]  # those with a clip of every policy


class Vote(Stored):
    voter: str
    run: int
    left: str
    right: str
    choice: Literal["left", "right", "neither"]

    @property
    def winner(self) -> str | None:
        return {"left": self.left, "right": self.right}.get(self.choice)


@dataclass(frozen=True)
class Standing:
    first: str
    second: str
    wins: int  # of the first
    losses: int
    ties: int
    voters: int

    @property
    def preference(self) -> str:
        """For the first, among the votes that chose one."""
        if not (decided := self.wins + self.losses):
            return "no votes"
        return "{:.0%} ({:.0%} to {:.0%})".format(self.wins / decided, *interval(self.wins, decided))


def clip_name(run: int, policy: int) -> str:
    return f"clips/{run}-{policy}.mp4"


class Poll:
    def __init__(self, folder: Path) -> None:
        if not (folder / CONTENTS).is_file():
            raise DvgError(f"{folder} is not a report: it has no {CONTENTS}; make one with `dvg report`")
        self.folder, self.contents = folder, read_stored(Contents, folder / CONTENTS, "make the report again")
        if len(self.contents.policies) < 2 or not self.contents.runs:
            raise DvgError(f"{folder} has no two clips to compare; make a report of two results or more, with clips")

    def votes(self) -> list[Vote]:
        path, votes = self.folder / VOTES, []
        for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
            try:
                votes += [Vote.model_validate_json(line)] if line.strip() else []
            except ValidationError as error:
                raise DvgError(f"{path}, line {number}, is not a vote; mend or delete that line") from error
        return votes

    def add(self, vote: Vote) -> None:
        with (self.folder / VOTES).open("ab", buffering=0) as file:
            file.write(b"\n" * bool(file.tell()) + vote.model_dump_json().encode())
            os.fsync(file.fileno())

    def open_pairs(self, voter: str) -> list[tuple[int, str, str]]:
        """Each run and two policies that this person has not yet judged."""
        done = {(vote.run, frozenset((vote.left, vote.right))) for vote in self.votes() if vote.voter == voter}
        pairs = itertools.product(self.contents.runs, itertools.combinations(self.contents.policies, 2))
        return [(run, *pair) for run, pair in pairs if (run, frozenset(pair)) not in done]

    def standings(self) -> list[Standing]:
        found, votes = [], self.votes()
        for pair in itertools.combinations(self.contents.policies, 2):
            cast = [vote for vote in votes if {vote.left, vote.right} == set(pair)]
            wins, losses, ties = (sum(vote.winner == name for vote in cast) for name in (*pair, None))
            found.append(Standing(*pair, wins, losses, ties, len({vote.voter for vote in cast})))
        return found
