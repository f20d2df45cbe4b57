"""Where messages go. Neither console reads markup, so users' text stays text."""

from rich.console import Console

results = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)
