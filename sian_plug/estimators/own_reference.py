"""A user's own fitted model as an estimator's `reference`."""

from dataclasses import replace
from typing import Any

from sian_plug.contract.errors import notes
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.references import References
from sian_plug.own_models.black_box import OwnModel, Prober, columns_for
from sian_plug.own_models.decoding import Decoder, as_pandas
from sian_plug.tables.arguments import has_names
from sian_plug.tables.rows.parsed import ParsedRows


def probing(model: Any, method: Method, X: Any, rows: ParsedRows, training: TrainingSet) -> Method:
    """The method with `model` in the place of its references. `rows` were parsed from `X`."""
    schema, detector = training.schema, method.detector
    present = list(map(str, as_pandas(X).columns))
    handed = (columns_for(model, present) if has_names(X) else None) or present
    encoded = schema.encode(rows.frame)
    prober = Prober(model, Decoder(X, encoded, schema.positions(handed), rows.positions), encoded)
    prober.require_fit_for(detector, schema.features)
    if detector.rests_on != "reference":
        notes.warning(f"The reference has no effect: the detector {detector.name} probes no model.")
    return replace(method, references=References(own=OwnModel(prober, training.target)))
