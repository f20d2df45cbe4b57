"""One end of a coded tunnel on a real link: its interface, its operation and its soak test."""
