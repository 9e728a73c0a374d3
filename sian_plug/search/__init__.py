"""The search for interactions, and the partial dependences that detectors share."""
