"""From videos to a dataset. Whatever the dataset already lists is not done again."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from dvg_data import subtitles
from dvg_data.crew import Failure, Job, results
from dvg_data.dataset import POSE_RATE_HZ, Clip, Dataset, Rejection, source_of
from dvg_data.faults import Fault
from dvg_data.plan import Choices, Piece, Plan, printable
from dvg_geometry.errors import DvgError
from dvg_geometry.files import written_whole
from dvg_geometry.progress import Track
from dvg_geometry.stored import read_stored

LEAST_SPEECH_S = 0.1
# A job is stopped after this long, and this much more for each frame: some thirty times what it usually takes.
LIMIT_S, FRAME_LIMIT_S = 60, {"dvg": 3, "paper": 45}


@dataclass(frozen=True)
class Builder:
    dataset: Dataset
    choices: Choices
    lut: Path | None
    keep_speech: bool
    executor: Executor
    track: Track

    def build(self, videos: list[Path], urls: list[str]) -> Iterator[Clip | Rejection]:
        """Lists each new clip and rejection, and passes it on."""
        videos = list(videos)
        for entry in chain(self._download(urls, videos), self._clip(videos)):
            self.dataset.add(entry)
            yield entry

    def _download(self, urls: list[str], videos: list[Path]) -> Iterator[Rejection]:
        """Adds to `videos`."""
        for url in self.track(urls, "Downloading", len(urls)):
            from dvg_data.download import download, url_source

            self.dataset.forget({url_source(url)})
            files, rejections = download(url, self.dataset.folder.absolute() / "downloads")
            videos += files
            yield from rejections

    def _clip(self, videos: list[Path]) -> Iterator[Clip | Rejection]:
        sources, plans = dict[str, Path](), dict[str, Plan]()
        for video in videos:
            sources.setdefault(source_of([video]), video)
        self.dataset.forget(set(sources), Fault.FAILED, *[Fault.SPEECH] * self.keep_speech)
        yield from self._split(sources, plans)

        done, work = self.dataset.ids(), list[tuple[Path, Plan]]()
        for source, plan in plans.items():
            pieces = [piece for piece in plan.pieces if plan.id_of(piece) not in done]
            try:
                spoken = subtitles.speech(sources[source]) if pieces and not self.keep_speech else []
            except DvgError as error:
                yield Rejection(
                    source=source, source_name=plan.source_name, reason=Fault.UNREADABLE.because(str(error))
                )
                continue
            work += [(sources[source], plan.model_copy(update={"pieces": [_heard(each, spoken)]})) for each in pieces]
        for number, made in self.track(
            results(self.executor, [self._job(*each) for each in work]), "Reconstructing", len(work)
        ):
            video, plan = work[number]
            if isinstance(made, Failure):
                yield plan.rejection(plan.pieces[0], plan.pieces[0].reason or _reason(Fault.FAILED, made, video))
            else:
                yield Rejection(**made) if "reason" in made else Clip(**made)

    def _split(self, sources: dict[str, Path], plans: dict[str, Plan]) -> Iterator[Rejection]:
        """Fills `plans`."""
        paths = {source: self.dataset.folder / "sources" / f"{source}.json" for source in sources}
        for source in (source for source in sources if paths[source].exists()):
            plans[source] = read_stored(Plan, paths[source], "delete it")
            if changed := [name for name, value in self.choices if value != getattr(plans[source].choices, name)]:
                raise DvgError(
                    f"{sources[source].name} went into {self.dataset.folder} with another --{changed[0]}; "
                    "give the same, or choose another --out"
                )
        new = [source for source in sources if source not in plans]
        jobs = [Job("split", math.inf, {"video": str(sources[source])}) for source in new]
        for number, pieces in self.track(results(self.executor, jobs), "Splitting", len(jobs)):
            source, video = new[number], sources[new[number]]
            if isinstance(pieces, Failure):
                reason = _reason(Fault.FAILED if pieces.is_fatal else Fault.UNREADABLE, pieces, video)
                yield Rejection(source=source, source_name=printable(video.name), reason=reason)
                continue
            plans[source] = Plan(source=source, source_name=printable(video.name), choices=self.choices, pieces=pieces)
            with written_whole(paths[source]) as scratch:
                plans[source].write(scratch)

    def _job(self, video: Path, plan: Plan) -> Job:
        (piece,) = plan.pieces
        places = {"video": str(video), "folder": str(self.dataset.folder.absolute()), "lut": self.lut and str(self.lut)}
        limit_s = LIMIT_S + FRAME_LIMIT_S[self.choices.recipe] * (0 if piece.reason else piece.end - piece.first)
        return Job("clip", limit_s, places | {"plan": plan.model_dump()})


def _heard(piece: Piece, spoken: list[subtitles.Cue]) -> Piece:
    for cue in [] if piece.reason else spoken:
        if min(cue.end_s, piece.end / POSE_RATE_HZ) - max(cue.start_s, piece.first / POSE_RATE_HZ) > LEAST_SPEECH_S:
            return piece.model_copy(update={"reason": Fault.SPEECH.because(f"its captions say {cue.text[:60]!r}")})
    return piece


def _reason(fault: Fault, failure: Failure, video: Path) -> str:
    """A dataset does not tell where its maker keeps things."""
    return printable(fault.because(failure.cause.replace(str(video), video.name)))
