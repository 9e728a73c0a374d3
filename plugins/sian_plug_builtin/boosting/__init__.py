"""The XGBoost code behind the tree reference and backend."""
