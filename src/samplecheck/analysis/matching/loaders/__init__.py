"""What each compiler makes of a profile's names, beyond finding the functions behind them."""
