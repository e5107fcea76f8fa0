#!/usr/bin/env bash
# usage: glibc.sh SUITE DIR
# Unpacks the C library of a Debian release into DIR, unless that exists. It asks
# the system's own mirror, and leaves the system's package lists alone.
set -euo pipefail

suite=$1 dir=$2
[[ ! -d $dir ]] || exit 0
mkdir -p "$(dirname "$dir")"
work=$(mktemp -d "$dir.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial

apt-get indextargets --format "deb \$(REPO_URI) $suite main" 'Created-By: Packages' 'Label: Debian' 'Component: main' | sed -n 1p >sources.list
if [[ ! -s sources.list ]]; then
	echo "apt has no lists of Debian; run this on Debian, after apt-get update" >&2
	exit 1
fi
options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null -o "Dir::State::Lists=$PWD/lists"
	-o Dir::State::status=/dev/null -o Dir::Cache=/dev/null -o Acquire::Languages=none
	-o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false)
apt-get "${options[@]}" update
apt-get "${options[@]}" download libc6
dpkg-deb -x libc6_*.deb root
mv -T "$(dirname "$(find root -name libc.so.6)")" "$dir"
