"""The titrator as a plugin for OpenNIC. See docs/opennic.md."""
