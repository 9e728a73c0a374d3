"""Writing files safely, and the zip archive that holds models and stored stages."""
