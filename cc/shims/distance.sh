#!/usr/bin/env bash
# Written by fgo aflgo-shims. Stands in for AFLGo's distance scripts: it reads
# TEMPORARY-FOLDER/BBtargets.txt and writes TEMPORARY-FOLDER/distance.cfg.txt.
fgo=fgo
set -euo pipefail

die() {
	printf '%s\n' "$@" >&2
	exit 1
}

args=()
for arg; do
	[[ $arg == -p || $arg == --python-only ]] || args+=("$arg")
done
((${#args[@]} == 2 || ${#args[@]} == 3)) || die "usage: ${0##*/} BINARIES-FOLDER TEMPORARY-FOLDER [PROGRAM-NAME]"
binaries=${args[0]} temporary=${args[1]} name=${args[2]:-}
[[ -d $binaries ]] || die "${0##*/}: there is no folder $binaries"
[[ $binaries == /* ]] || binaries=./$binaries

is_instrumented() {
	[[ -f $1 && -x $1 ]] && cmp -s -n 4 "$1" <(printf '\177ELF') && grep -qF .note.fgo "$1"
}

programs=()
if [[ -n $name ]] && is_instrumented "$binaries/$name"; then
	programs=("$binaries/$name")
else
	while IFS= read -r -d '' file; do
		if [[ -n $name && ${file##*/} != "${name##*/}" || -z $name && ${file##*/} =~ \.so(\.|$) ]]; then
			continue
		fi
		if is_instrumented "$file"; then
			programs+=("$file")
		fi
	done < <(find -H "$binaries" -name CMakeFiles -prune -o -type f -perm -u+x -print0 | sort -z)
fi
# AFLGo's scripts change to the program's folder first.
if ((${#programs[@]} > 1)) && [[ -n $name ]]; then
	for file in "./$name" "./.libs/$name"; do
		if is_instrumented "$file"; then
			programs=("$file")
		fi
	done
fi

case ${#programs[@]} in
0) die "${0##*/}: no program ${name:+named $name }under $binaries was built with fgo-cc; check CC and CXX, and build it first" ;;
1) ;;
*) die "${0##*/}: several programs fit; give the name of one, and the folder that it is in:" "${programs[@]}" ;;
esac

"$fgo" distance --targets "$temporary/BBtargets.txt" -o "$temporary/distance.cfg.txt" "${programs[0]}"
echo "Wrote $temporary/distance.cfg.txt. Build again with -distance=$temporary/distance.cfg.txt in CFLAGS and CXXFLAGS."
