"""The torch code behind the neural references and backends."""
