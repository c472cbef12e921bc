"""Check how much of an AutoFDO sample profile still lands on the right code."""
