"""The titrator on Tofino: its compilation, and the settings that a scenario gives it."""
