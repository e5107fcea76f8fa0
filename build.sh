#!/usr/bin/env bash
# Builds, tries, tests, installs and packages fgo.
set -euo pipefail

usage() {
	cat <<'TEXT'
usage: ./build.sh [COMMAND]

  build            build bin/fgo, bin/fgo-cc and bin/fgo-c++ (the default)
  demo             build an example and fuzz it until it crashes at a chosen line
  test             run the linters and the tests
  lint             run only the linters
  slow [ARGS]      build and test real projects from Debian's sources; ARGS go to go test
  bench [PART]     measure fgo against AFL++; see tests/bench/README.md
  install PREFIX   copy the commands to PREFIX/bin
  package          make release archives in dist/

demo, test, lint and slow install the tools that they need on Debian and Ubuntu.
TEXT
}

caller=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"
# shellcheck source=scripts/tools.sh
source scripts/tools.sh
export CGO_ENABLED=0

build() {
	have_go || die "fgo needs Go $(go_version_wanted) or later; install it from https://go.dev/dl, or run ./build.sh demo, which does"
	local vcs=false
	if git rev-parse HEAD >/dev/null 2>&1; then
		vcs=auto # fgo --version names the commit
	fi
	go build -buildvcs="$vcs" -o bin/ ./cmd/...
}

lint() {
	need_go
	need_packages "${lint_packages[@]}"
	need_golangci_lint
	say "gofmt"
	local unformatted
	unformatted=$(go list -tags slow -f '{{.Dir}}' ./... | xargs -d '\n' "$(go env GOROOT)/bin/gofmt" -l)
	[[ -z $unformatted ]] || die "run gofmt -w on:"$'\n'"$unformatted"
	say "go mod tidy"
	go mod tidy -diff || die "run go mod tidy"
	say "go vet"
	go vet -tags slow ./...
	say "golangci-lint"
	golangci-lint run
	say "shellcheck"
	find . -name '.?*' -prune -o -name '*.sh' -print0 | xargs -0 shellcheck --external-sources .ci/run
}

run_tests() {
	need_go
	need_packages "${lint_packages[@]}" "${test_packages[@]}"
	lint
	build
	say "go test"
	go test -timeout 15m ./...
	say "go test -race"
	CGO_ENABLED=1 go test -race ./fuzz/internal/{engine,findings,outdir}
}

slow() {
	need_go
	need_packages "${test_packages[@]}" "${slow_packages[@]}"
	go test -tags slow -timeout 3h -v "${@:-./...}"
}

demo() {
	need_go
	have_clang || need_packages clang
	build
	PATH=$PWD/bin:$PATH examples/demo.sh "$PWD/.cache/demo"
}

install_to() {
	[[ $# == 1 && -n $1 ]] || die "usage: ./build.sh install PREFIX, such as ~/.local or /usr/local"
	local bin=${DESTDIR:-}$1/bin
	[[ $bin == /* ]] || bin=$caller/$bin
	build
	install -d "$bin"
	install -m 755 bin/fgo bin/fgo-cc bin/fgo-c++ bin/fgo-llvm-{ar,ranlib} "$bin"
	say "installed fgo, fgo-cc and fgo-c++ in $bin"
}

command=${1:-build}
shift $(($# > 0))
case $command in
build | demo | lint | test)
	[[ $# == 0 ]] || die "./build.sh $command takes no arguments"
	"${command/#test/run_tests}"
	;;
slow) slow "$@" ;;
bench)
	need_go
	have_clang || need_packages clang
	build
	go build -buildvcs=false -o .cache/fgo-bench ./tests/bench
	root=$PWD
	cd "$caller"
	PATH=$root/bin:$PATH FGO_BENCH_WORK=${FGO_BENCH_WORK:-$root/.cache/bench} exec "$root/.cache/fgo-bench" "$@"
	;;
install) install_to "$@" ;;
package)
	need_go
	scripts/package.sh "$@"
	;;
help | -h | --help) usage ;;
*)
	usage >&2
	exit 2
	;;
esac
