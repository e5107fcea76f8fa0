# Finds and installs the tools that build.sh needs. It is sourced in the root of
# the source tree. Tools that do not come from apt go to .cache/tools.
# shellcheck shell=bash
# shellcheck disable=SC2034 # build.sh uses the package lists

golangci_lint_version=2.15.0

lint_packages=(shellcheck)
test_packages=(
	clang clang-14 clang-19 clang-22
	libclang-rt-14-dev libclang-rt-19-dev libclang-rt-22-dev
	llvm-14 llvm-19 llvm-22 lld binutils gcc g++
	make autoconf automake libtool cmake ninja-build meson ccache
	afl++ gnuplot-nox gdb valgrind git patch python3 chromium zsh fish
	nats-server util-linux bsdutils libstb-dev zlib1g-dev musl-dev zip
)
slow_packages=(binutils-source googletest libgtest-dev libgmock-dev duktape-dev flex bison texinfo xz-utils dpkg-dev python3-dev pkg-config)

tools=$PWD/.cache/tools
PATH=$tools/go/bin:$tools/bin:$PATH:/usr/local/go/bin

say() { printf '==> %s\n' "$*"; }

die() {
	printf 'build.sh: %s\n' "$*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

have_clang() { have "${FGO_CLANG:-clang}" || compgen -c clang- | grep -E '^clang-[0-9]+$' >/dev/null; }

as_root() {
	if [[ $EUID == 0 ]]; then
		"$@"
	else
		sudo "$@"
	fi
}

# need_packages NAME... installs those of the Debian packages that are missing.
need_packages() {
	if ! have apt-get || ! have dpkg-query; then
		say "this is not Debian or Ubuntu; if a tool is missing, install your system's version of: $*"
		return
	fi
	local name missing=() unknown=()
	for name in "$@"; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
	done
	((${#missing[@]} > 0)) || return 0
	[[ $EUID == 0 ]] || have sudo || die "as root, run: apt-get install ${missing[*]}"
	say "installing ${missing[*]}"
	as_root apt-get -qq update || say "apt-get update failed; going on with the lists that it has"
	for name in "${missing[@]}"; do
		[[ -n $(apt-cache show "$name" 2>/dev/null) ]] || unknown+=("$name")
	done
	((${#unknown[@]} == 0)) || die "apt does not know ${unknown[*]}; Debian 12 has them all, and https://apt.llvm.org has every clang"
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends install "${missing[@]}" >/dev/null
}

go_version_wanted() { sed -n 's/^go //p' go.mod; }

# have_go succeeds if go is new enough, or switches by itself to one that is.
have_go() {
	local version wanted
	version=$(go env GOVERSION 2>/dev/null) || return 1
	wanted=$(go_version_wanted)
	printf '%s\n' "$wanted" "${version#go}" | sort -C -V
}

# need_go has an old go fetch the right one as a module, which checks it against
# Go's checksum database.
need_go() {
	have_go && return
	have go || need_packages golang-go ca-certificates
	have go || die "install Go $(go_version_wanted) or later from https://go.dev/dl"
	local module source
	module=golang.org/toolchain@v0.0.1-go$(go_version_wanted).linux-amd64
	say "fetching $module"
	source=$(cd / && go mod download -json "$module" | sed -n 's/^\t"Dir": "\(.*\)",$/\1/p') ||
		die "cannot fetch Go $(go_version_wanted); install it from https://go.dev/dl"
	rm -rf "$tools/go"
	mkdir -p "$tools"
	cp -R --no-preserve=mode "$source" "$tools/go"
	chmod -R +x "$tools/go/bin" "$tools/go/pkg/tool"
	# A module cannot hold other modules, so the toolchain's own go.mod files travel under another name.
	find "$tools/go" -name _go.mod | while read -r file; do cp "$file" "${file%_go.mod}go.mod"; done
	unset GOROOT
	hash -r
	have_go || die "the Go in $tools/go does not run; install Go from https://go.dev/dl"
}

need_golangci_lint() {
	local dir
	for dir in "$tools/bin" "$(go env GOPATH)/bin" "$(dirname "$(command -v golangci-lint || true)")"; do
		if [[ $("$dir/golangci-lint" version --short 2>/dev/null) == "$golangci_lint_version" ]]; then
			hash -p "$dir/golangci-lint" golangci-lint
			return
		fi
	done
	say "building golangci-lint $golangci_lint_version"
	GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version"
}
