"""Black boxes for detectors to probe."""
