"""`python -m mfcli`, the same as `mf`."""

from mfcli.cli.main import main

main()
