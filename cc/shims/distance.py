#!/bin/sh
# Written by fgo aflgo-shims. Scripts run this file directly or with python3, so
# it is both a shell script and a Python program. Neither does more than start
# scripts/genDistance.sh.
""":"
exec "$(dirname "$0")/../scripts/genDistance.sh" "$@"
"""
import os
import sys

script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "..", "scripts", "genDistance.sh")
os.execv(script, [script] + sys.argv[1:])
