"""The commands. No other package prints or exits."""
