"""`python -m plenor` is the `plenor` command."""

from _plenor_command import main

main()
