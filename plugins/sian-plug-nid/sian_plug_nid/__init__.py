"""Neural interaction detection (Tsang, Cheng and Liu, 2018)."""

from dataclasses import dataclass

import numpy as np

from sian_plug import Detector, Evidence, Registry, Strengths, bounded, hookimpl


@dataclass(frozen=True)
class NID(Detector):
    """Reads interactions off the weights of a sparse net that imitates the reference."""

    name = "nid"
    imports = ("torch",)
    steps: int = bounded(2000, ge=1)
    l1: float = bounded(5e-4, ge=0)

    def prepare(self, evidence: Evidence) -> Strengths:
        from sian_plug_nid.student import train_student

        first, *later = train_student(evidence, self.steps, self.l1)  # each (outputs, inputs)
        # A first-layer unit's influence is the weight of all paths from it to the outputs.
        influence = np.linalg.multi_dot([np.abs(layer) for layer in reversed(later)]).sum(axis=0)
        # Features interact in a unit only as far as the weakest of them enters it.
        return lambda terms: [influence @ np.abs(first[:, term]).min(axis=1) for term in terms]


@hookimpl
def sian_plug_register(registry: Registry) -> None:
    registry.add(NID)
