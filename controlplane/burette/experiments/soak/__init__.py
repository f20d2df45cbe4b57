"""The tunnel under load and abuse, for minutes or days."""
