"""The four-stage link test, as docs/linktest.md describes it."""
