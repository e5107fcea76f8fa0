#!/usr/bin/env bash
# Builds a checkout's harnesses, and those of its base commit, and runs fgo ci on them.
# The GitHub action and the GitLab job both run this; docs/ci.md lists its variables.
set -euo pipefail

: "${FGO_CI_BUILD:?set it to the command that builds the harnesses into \$OUT}"
state=$PWD/.fgo
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"; git worktree prune' EXIT

# install_fgo builds the fgo that this script came with.
install_fgo() (
	cd "$(dirname "${BASH_SOURCE[0]}")/.."
	# shellcheck source=scripts/tools.sh
	source scripts/tools.sh
	need_go
	have_clang || need_packages clang libclang-rt-dev
	./build.sh install "$scratch"
)

# build TREE FOLDER runs the project's command in OSS-Fuzz's environment.
build() {
	local sanitizer=${FGO_CI_SANITIZER:-address} work
	local flags="-O1 -g -fno-omit-frame-pointer -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION -fsanitize=$sanitizer"
	work=$(mktemp -d -p "$scratch")
	mkdir -p "$2"
	env -C "$1" CC=fgo-cc CXX=fgo-c++ CFLAGS="$flags" CXXFLAGS="$flags" LIB_FUZZING_ENGINE=-fsanitize=fuzzer \
		FUZZING_ENGINE=libfuzzer SANITIZER="$sanitizer" SRC="$(dirname "$1")" WORK="$work" OUT="$2" \
		bash -eu -o pipefail -c "$FGO_CI_BUILD"
}

if ! command -v fgo >/dev/null; then
	install_fgo
	# shellcheck disable=SC2031 # the tools that built fgo are meant to stay out
	PATH=$scratch/bin:$PATH
fi
rm -rf "$state/build" "$state/out"
flags=(--corpus .fgo/corpus --fail-on "${FGO_CI_FAIL_ON:-crash}" -V "${FGO_CI_SECONDS:-600}" -o .fgo/out)

if [[ -n ${FGO_CI_BASE:-} ]]; then
	if ! base=$(git rev-parse --quiet --verify --end-of-options "$FGO_CI_BASE^{commit}"); then
		git fetch --quiet --no-tags --depth=1 -- origin "$FGO_CI_BASE"
		base=$(git rev-parse FETCH_HEAD)
	fi
	git diff --no-color --no-ext-diff --no-textconv --submodule=diff "$base" HEAD -- >"$scratch/change.diff"
	flags+=(--targets "$scratch/change.diff" --baseline "$scratch/baseline")
	tree=$scratch/source/$(basename "$PWD")
	git worktree add --quiet --detach "$tree" "$base"
	if ! { git -C "$tree" submodule --quiet update --init --recursive && build "$tree" "$scratch/baseline"; }; then
		echo "warning: the base commit does not build, so every bug counts as new" >&2
		rm -rf "$scratch/baseline"
		mkdir "$scratch/baseline"
	fi
fi

build "$PWD" "$state/build"
fgo ci "${flags[@]}" .fgo/build
