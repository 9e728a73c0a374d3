"""The XGBoost code behind the plugins that grow trees."""
