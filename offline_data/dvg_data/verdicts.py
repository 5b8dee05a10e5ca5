"""Overruling which clips a dataset keeps. No file is deleted, so each change can be taken back."""

from dvg_data.dataset import Dataset, Rejection
from dvg_data.faults import Fault
from dvg_geometry.errors import DvgError


def overrule(dataset: Dataset, keep: set[str], drop: set[str]) -> None:
    clips, rejected = {clip.id: clip for clip in dataset.clips}, {each.id: each for each in dataset.rejected}
    for name in sorted(keep | drop):
        if name in keep and name in drop:
            raise DvgError(f"{name} cannot be both kept and dropped; give it once")
        if name not in clips and name not in rejected:
            raise DvgError(f"{dataset.folder} has no clip {name!r}; the review page shows their names")
        if name in keep and name in rejected and not rejected[name].clip:
            fix = "build again with --keep-speech" if Fault.SPEECH.explains(rejected[name].reason) else "leave it out"
            raise DvgError(f"{name} has no path to keep ({rejected[name].reason}); {fix}")
    reason = Fault.OVERRULED.because("the user's choice")
    for clip in (clip for clip in dataset.clips if clip.id in drop):
        start_s, end_s = dataset.trajectory(clip).times_s[[0, -1]]
        names = {"source": clip.source, "source_name": clip.source_name, "id": clip.id}
        dataset.rejected.append(Rejection(**names, reason=reason, start_s=start_s, end_s=end_s, clip=clip))
    dataset.save()  # a clip that both lists hold counts as kept, so an interruption loses none
    dataset.clips = [clip for clip in dataset.clips if clip.id not in drop]
    dataset.clips += [each.clip for each in dataset.rejected if each.clip and each.id in keep]
    dataset.rejected = [each for each in dataset.rejected if each.id not in keep]
