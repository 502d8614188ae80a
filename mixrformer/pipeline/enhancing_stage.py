"""The `enhance` stage: the champion enhances the dives' raw pictures and videos."""

from mixrformer.data.layout import RAW, place_of
from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.enhancer import Enhancer
from mixrformer.enhancing.batch import Options, enhance_files
from mixrformer.enhancing.jobs import job_for, without_clashes
from mixrformer.files import walk
from mixrformer.pictures.kinds import is_frame, is_video
from mixrformer.pipeline.ungraded import report_ungraded
from mixrformer.terminal import say, say_some
from mixrformer.workspace import Workspace


def enhance(workspace: Workspace) -> None:
    """A file that fails is named, and does not fail the run: the next one tries it again."""
    data, rows = workspace.data, read_manifest(workspace.manifest("pairs"), Pair)
    videos = [path.relative_to(data).as_posix() for path in walk(data) if is_video(path)]
    paths = [row.raw for row in rows if row.raw and not is_frame(row.raw)]
    paths += [video for video in videos if place_of(video).role == RAW]
    if not paths:
        return
    enhancer = Enhancer.load("champion", workspace.params().enhance.strength)
    jobs = without_clashes([job_for(data / path, workspace.enhanced / path) for path in paths])
    tally = enhance_files(jobs, enhancer, Options())
    say(f"With {enhancer.name}: {tally}. The results are in enhanced/.")
    say_some(tally.failures, "named by `mixrformer enhance`")
    report_ungraded(workspace, rows, enhancer)
