"""XGBoost's classes, or else an error that says what is wrong with the installed XGBoost."""

from sian_plug import Refusal

__all__ = ["Booster", "DMatrix"]

LOWEST = 3, 1  # 3.0 silently misreads the `base_score` that later releases save
REPAIR = "Run `pip uninstall xgboost xgboost-cpu`, and then `pip install xgboost`."

try:
    from xgboost import Booster, DMatrix, __version__
except Exception as error:  # loading its compiled library may raise anything
    reason = " ".join(str(error).split())
    raise Refusal(f"XGBoost is missing or broken ({reason}). {REPAIR}") from error

if tuple(map(int, __version__.split(".")[:2])) < LOWEST:
    raise Refusal(f"XGBoost {__version__} is too old: sian-plug needs 3.1 or later. {REPAIR}")
