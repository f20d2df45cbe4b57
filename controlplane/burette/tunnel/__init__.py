"""One end of a coded tunnel on a real link: its interface, its log, and its controls."""
