#!/usr/bin/env bash
# Written by fgo aflgo-shims. Stands in for the afl-fuzz of AFLGo and of FGo.
fgo=fgo

# Only FGo has -P and -e. The program's own arguments must not count.
strategy=aflgo
is_value=
for arg; do
	if [ -n "$is_value" ]; then
		is_value=
		continue
	fi
	case $arg in
	-P* | -e*)
		strategy=fgo
		break
		;;
	--) break ;;
	--*=* | --fail-on-crash | --allow-no-targets | --repeatable | --vary-options | --socket | --confine | --no-confine | -[dCnQh]) ;;
	-? | --*) is_value=yes ;;
	-*) ;;
	*) break ;;
	esac
done

exec "$fgo" fuzz --strategy "$strategy" "$@"
