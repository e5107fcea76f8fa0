package main

const (
	cmake = "cmake -S . -B configured -DBUILD_SHARED_LIBS=OFF "
	zlib  = "/usr/include/zlib.h"
)

var (
	libpng = &sourcePackage{
		name: "libpng1.6", sum: "a00e9d2f2f664186e4202db9299397f851aea71b36a35e74910b8820e380d441", needs: []string{zlib},
		configure: "cp scripts/pnglibconf.h.prebuilt pnglibconf.h",
		library:   "$(filter-out pngtest.c,$(wildcard png*.c))", cppflags: "-I.", libs: "-lz -lm",
		samples: `cp contrib/pngsuite/*.png "$OUT"`,
	}
	libxml2 = &sourcePackage{
		name: "libxml2", sum: "4fe913dec8b1ab89d13b489b419a8203176ea39e931eaa0d25b17eafb9c279e9",
		configure: "./configure --without-http --without-ftp --without-python --without-zlib --without-lzma --without-modules --without-threads",
		library:   "$(filter-out test% run% trio% xmllint.c xmlcatalog.c,$(wildcard *.c))", cppflags: "-DHAVE_CONFIG_H -I. -Iinclude", libs: "-lm",
		samples: `find . -name '*.xml' | while read -r f; do cp "$f" "$OUT/$(echo "${f#./}" | tr / -)"; done`,
	}
	libarchive = &sourcePackage{
		name: "libarchive", sum: "9e2c1b80d5fbe59b61308fdfab6c79b5021d7ff4ff2489fb12daf0a96a83551d", needs: []string{zlib, "uudecode", "g++"},
		configure: `./configure --disable-acl --disable-xattr --without-bz2lib --without-libb2 --without-lz4 --without-zstd --without-lzma \
			--without-openssl --without-xml2 --without-expat`,
		library:  "$(filter-out libarchive/archive_write% libarchive/archive_read_disk%,$(wildcard libarchive/*.c))",
		cppflags: "-DHAVE_CONFIG_H -I. -Ilibarchive", libs: "-lz -lstdc++",
		samples: `cd libarchive/test; for f in $(find . -name '*.uu' -size -16384c); do uudecode -o "$OUT/${f%.uu}" "$f" || rm -f "$OUT/${f%.uu}"; done`,
	}
	tiff = &sourcePackage{
		name: "tiff", sum: "638f43d7dea33948d5dee7f39572fc0194d9cc3c74195de9dd26a4388a1f880a", needs: []string{zlib, "cmake", "g++"},
		configure: cmake + "-Dlibdeflate=OFF -Djbig=OFF -Djpeg=OFF -Dlerc=OFF -Dlzma=OFF -Dwebp=OFF -Dzstd=OFF -Dtiff-tests=OFF -Dtiff-docs=OFF",
		library:   "$(filter-out %win32.c,$(wildcard libtiff/tif_*.c))",
		cppflags:  "-DNDEBUG -Ilibtiff -Iconfigured/libtiff -Iport -Iconfigured/port", libs: "-lz -lm",
		samples: `cp test/images/*.tif* "$OUT"`,
	}
	giflib = &sourcePackage{
		name: "giflib", sum: "31da5562f44c5f15d63340a09a4fd62b48c45620cd302f77a6d9acf0077879bd",
		library: "$(wildcard ?gif_lib.c gif_*.c) gifalloc.c openbsd-reallocarray.c getarg.c qprintf.c",
		samples: `cp pic/*.gif "$OUT"`,
	}
	lua = &sourcePackage{
		name: "lua5.4", sum: "164c7849653b80ae67bec4b7473b884bf5cc8d2dca05653475ec2ed27b9ebf61",
		library:  "$(filter-out src/lua.c src/luac.c,$(wildcard src/*.c))",
		cppflags: "-DLUA_USE_POSIX -Isrc", libs: "-lm",
		// Its only scripts are the examples in its manual.
		samples: `awk '/<\/pre>/ { close(file); file = "" }
			file { gsub(/&lt;/, "<"); gsub(/&gt;/, ">"); gsub(/&amp;/, "\\&"); print >file }
			/<pre>$/ { file = ENVIRON["OUT"] "/" NR }' doc/manual.html`,
	}
)

var (
	pngRGB        = target{libpng, "png_rgb", "bench/png_rgb.c", true}
	pngQuantize   = target{libpng, "png_quantize", "bench/png_quantize.c", true}
	xmllint       = target{libxml2, "xmllint", "xmllint.c", false}
	archiveFuzzer = target{libarchive, "libarchive_fuzzer", "contrib/oss-fuzz/libarchive_fuzzer.cc", true}
	tiffcrop      = target{tiff, "tiffcrop", "tools/tiffcrop.c", false}
	tiffcp        = target{tiff, "tiffcp", "tools/tiffcp.c", false}
	giftool       = target{giflib, "giftool", "giftool.c", false}
	luaSandbox    = target{lua, "lua_sandbox", "bench/lua_sandbox.c", true}
)

// allBugs are admitted by their proofs, whether or not any fuzzer finds them.
var allBugs = []bug{
	{name: "libpng-CVE-2025-66293", target: pngRGB, patches: "CVE-2025-66293-part1.patch", tuning: true},
	{
		name: "libxml2-CVE-2025-24928", target: xmllint, args: "--nonet --valid --noout @@", tuning: true,
		patches: "CVE-2025-24928-pre1.patch CVE-2025-24928.patch",
		proof: `p=$(printf %3000s | tr ' ' p) n=$(printf %2500s | tr ' ' n)
			echo "<!DOCTYPE a [<!ELEMENT a (b)>]><a><$p:$n xmlns:$p='u'/></a>"`,
	},
	{
		name: "libarchive-CVE-2025-5915", target: archiveFuzzer, patches: "CVE-2025-5915.patch", tuning: true,
		proof: "uudecode -o - libarchive/test/test_read_format_rar_overflow.rar.uu",
	},
	{
		name: "tiff-CVE-2023-0800", target: tiffcrop, args: "-E right -U in -z 1,1,2048,2048:1,2049,2048,4097 -i @@ cropped.tif", tuning: true,
		patches: "CVE-2023-0800_CVE-2023-0801_CVE-2023-0802_CVE-2023-0803_CVE-2023-0804.patch",
	},

	{name: "libpng-CVE-2025-64505", target: pngQuantize, patches: "CVE-2025-64505.patch"},
	{name: "libpng-CVE-2026-25646", target: pngQuantize, patches: "CVE-2026-25646.patch"},
	{name: "libxml2-CVE-2024-25062", target: xmllint, args: "--nonet --valid --stream --xinclude --noout @@", patches: "CVE-2024-25062.patch"},
	{name: "libarchive-CVE-2024-26256", target: archiveFuzzer, patches: "fix-OOB-in-rar-e8-filter-2135.patch"},
	{name: "tiff-CVE-2022-48281", target: tiffcrop, args: "-e multiple -Z 1:2,2:2 @@ cropped.tif", patches: "CVE-2022-48281.patch"},
	{name: "tiff-CVE-2023-2731", target: tiffcp, args: "-i -c none -r 1 @@ copy.tif", patches: "CVE-2023-2731.patch"},
	{name: "tiff-CVE-2023-25433", target: tiffcrop, args: "-R 90 -z 1,1,2048,2048 @@ cropped.tif", patches: "tiffcrop_correctly_update_buffersize.patch"},
	{name: "tiff-CVE-2023-26965", target: tiffcrop, args: "-z 1,1,2048,2048 @@ cropped.tif", patches: "CVE-2023-26965.patch"},
	{name: "tiff-CVE-2023-26966", target: tiffcrop, args: "-B @@ cropped.tif", patches: "CVE-2023-26966.patch"},
	{name: "giflib-CVE-2026-26740", target: giftool, args: "-d 10", patches: "CVE-2026-26740.patch"},
	{
		name: "lua-CVE-2022-28805", target: luaSandbox, patches: "0004-cve-2022-28805.patch",
		proof: `seq -f 'local c%g <const> = 0' 44; echo 'local _ENV <const> = 0; x = 0'`,
	},
}
