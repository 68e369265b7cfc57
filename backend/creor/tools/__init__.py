"""The tools that the model can call. To add one, start with `base.py`."""
