name: P4

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  bmv2:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      image: p4lang/p4c:latest # the makers' image of p4c and BMv2
      options: --privileged # the tests create network namespaces
    steps:
      - name: Install what the image leaves out
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends build-essential ca-certificates git python3-pip
      - uses: actions/checkout@v4
      - run: make test-p4
