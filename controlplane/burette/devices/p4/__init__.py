"""The titrator on a programmable switch: its pipeline, its settings and its P4Runtime client."""

import os

# gRPC reads these as it is imported. Our children only exec, so its fork handlers can only get in
# the way, and its log lines would repeat what our own errors say.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
