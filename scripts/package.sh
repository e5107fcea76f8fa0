#!/usr/bin/env bash
# Makes a tarball and a Debian package of fgo, with its manual and examples.
#
# usage: package.sh [--bin FOLDER] [OUTPUT]
#
# OUTPUT is dist/ unless given. --bin takes commands that are already built.
set -euo pipefail
umask 022

die() {
	printf 'package.sh: %s\n' "$*" >&2
	exit 1
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
built=
if [[ ${1:-} == --bin && $# -ge 2 ]]; then
	built=$(realpath -e "$2")
	shift 2
fi
[[ $# -le 1 && ${1:-} != -* ]] || die "usage: package.sh [--bin FOLDER] [OUTPUT]"
output=$(realpath -m "${1:-$root/dist}")
command -v go >/dev/null || die "go is not in PATH; install it from https://go.dev/dl"
cd "$root"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/deb/usr
doc=$prefix/share/doc/fgo
mkdir -p "$prefix/bin" "$doc" "$output"

# Go records the commit, unless this is no checkout or git refuses to read it.
vcs=false
if [[ -e .git ]] && stamp=$(git log -1 --format=%ct 2>/dev/null); then
	vcs=true
	export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$stamp}
fi

export CGO_ENABLED=0
if [[ -n $built ]]; then
	install -m 755 "$built"/{fgo,fgo-cc,fgo-c++,fgo-llvm-ar,fgo-llvm-ranlib} "$prefix/bin"
else
	go build -buildvcs=$vcs -trimpath -ldflags='-s -w' -o "$prefix/bin/" ./cmd/...
fi

for name in README.md LICENSE docs examples; do
	[[ ! -e $name ]] || cp -R "$name" "$doc"
done
# The commands are static, so the licences of their libraries travel with them.
go list -buildvcs=false -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... | sort -u |
	while read -r module dir; do
		find "$dir" -maxdepth 1 -type f -iregex '.*/\(\(un\)?licen[cs]e\|copying\|notice\)[^/]*' -exec install -D -m 644 -t "$doc/licenses/$module" {} +
	done
while read -r shell file; do
	mkdir -p "$(dirname "$prefix/share/$file")"
	"$prefix/bin/fgo" completion "$shell" >"$prefix/share/$file"
done <<'TEXT'
bash bash-completion/completions/fgo
zsh zsh/vendor-completions/_fgo
fish fish/vendor_completions.d/fgo.fish
TEXT
chmod -R u=rwX,go=rX "$work/deb"

# A commit other than a release's tag sorts before that release.
version=$("$prefix/bin/fgo" --version | awk 'NR == 1 { print $2 }')
if $vcs && ! git tag --points-at HEAD | grep -Fx "v$version" >/dev/null; then
	version+="~git$(date -u -d "@$stamp" +%Y%m%d%H%M).$(git rev-parse --short=8 HEAD)"
fi

name=fgo-${version/\~/-}-linux-amd64
tar -C "$work/deb" --transform "s,^usr,$name," --sort=name --owner=0 --group=0 --numeric-owner \
	--mtime="@${SOURCE_DATE_EPOCH:-$(date +%s)}" -czf "$work/$name.tar.gz" usr
mv "$work/$name.tar.gz" "$output"
echo "$output/$name.tar.gz"

command -v dpkg-deb >/dev/null || die "the .deb needs dpkg-deb; install dpkg"
mkdir "$work/deb/DEBIAN"
cat >"$work/deb/DEBIAN/control" <<TEXT
Package: fgo
Version: $version
Architecture: amd64
Section: devel
Priority: optional
Maintainer: ${DEBFULLNAME:-The fgo project} <${DEBEMAIL:-fgo@localhost}>
Installed-Size: $(du -sk --apparent-size "$prefix" | cut -f1)
Depends: clang (>= 1:14)$(printf ' | clang-%d' {22..14})
Recommends: libclang-rt-dev
Description: directed fuzzer for C and C++ programs
 fgo finds an input that reaches a given line of a program, and tells whether
 the program crashes there. Run "fgo doctor" to check the installation.
TEXT
(cd "$work/deb" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group -Zgzip --build "$work/deb" "$work/fgo.deb" >/dev/null
mv "$work/fgo.deb" "$output/fgo_${version}_amd64.deb"
echo "$output/fgo_${version}_amd64.deb"
