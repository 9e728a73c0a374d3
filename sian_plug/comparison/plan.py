"""From stages to tasks. Stages with the same inputs get the same key, and so are run once."""

from dataclasses import replace
from functools import partial

from sian_plug.comparison.fingerprints import Fingerprints, digest, source_digest
from sian_plug.comparison.tasks import Task
from sian_plug.comparison.work import carry_out
from sian_plug.contract.black_boxes import Reference
from sian_plug.fitting.stage import Stage
from sian_plug.plugging.maker import with_parts


def task_of(stage: Stage, place: str, fingerprint: Fingerprints, is_last: bool = True) -> Task:
    needs = tuple(task_of(need, place, fingerprint, is_last=False) for need in stage.needs)
    alone = replace(stage, needs=())
    key = digest(fingerprint(alone), *(need.key for need in needs))
    if any(isinstance(each, Reference) and each.rests_on == "truth" for each in stage.plugins):
        key = digest(key, fingerprint.for_this_run(stage.training.signal))  # the rows don't fix it
    sources = [(plugin, source_digest(plugin)) for plugin in with_parts(*stage.plugins)]
    return Task(key, stage.label, place, partial(carry_out, alone, sources, is_last), needs)
