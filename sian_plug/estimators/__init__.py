"""The pipeline as scikit-learn estimators."""
