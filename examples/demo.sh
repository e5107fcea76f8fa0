#!/usr/bin/env bash
# Builds wavinfo.c in FOLDER and looks for an input that crashes at its bug.
# fgo and fgo-cc must be in PATH. Further arguments go to fgo fuzz.
set -euo pipefail

folder=${1:?usage: demo.sh FOLDER [FLAGS]}
shift
source=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/wavinfo.c
line=$(grep -n '/\* the bug \*/' "$source" | cut -d: -f1)

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

mkdir -p "$folder/seeds"
cd "$folder"
rm -rf out
cp "$source" .
echo "Working in $PWD"

# The seed is an ordinary file: silence, with one labelled marker and no region.
{
	printf 'RIFF\x98\0\0\0WAVE'
	printf 'fmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0\x10\0'
	printf 'data\x20\0\0\0'
	head -c 32 /dev/zero
	printf 'cue \x1c\0\0\0\1\0\0\0\7\0\0\0\0\0\0\0data\0\0\0\0\0\0\0\0\5\0\0\0'
	printf 'LIST\x28\0\0\0adtllabl\x1c\0\0\0\7\0\0\0The first verse starts.\0'
} >seeds/silence.wav

show fgo-cc -O1 wavinfo.c -o wavinfo
show ./wavinfo seeds/silence.wav
show fgo fuzz --target "wavinfo.c:$line" --until crash "${@:--V55}" -i seeds -o out -- ./wavinfo @@

input=out/$(sed -n 's/.*"crash_input": *"\([^"]*\)".*/\1/p' out/result.json)
show od -A d -t x1z "$input"
