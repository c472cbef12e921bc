"""What a change of the source will cost, from an earlier report and with no build."""
