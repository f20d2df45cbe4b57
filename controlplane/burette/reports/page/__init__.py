"""The HTML report: one file, with its charts' library and data inside."""
