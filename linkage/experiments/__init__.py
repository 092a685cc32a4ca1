"""Plan, run and report the experiment that one TOML file describes."""
