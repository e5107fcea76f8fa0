package main

var (
	lighttpd = &sourcePackage{
		name: "lighttpd", sum: "16ac8db95e719629ba61949b99f8a26feba946a81d185215b28379bb4116b0b4", needs: []string{"pkg-config"},
		configure: "./configure --without-pcre2 --without-zlib",
		library:   "$(filter-out src/mod_% src/lem% src/server.c src/lighttpd-angel.c,$(wildcard src/*.c)) src/ls-hpack/lshpack.c",
		cppflags:  `-DHAVE_CONFIG_H -DLIBRARY_DIR='"/"' -DSBIN_DIR='"/"' -I. -Isrc`, libs: "-rdynamic",
	}
	dnsmasq = &sourcePackage{
		name: "dnsmasq", sum: "8e50309bd837bfec9649a812e066c09b6988b73d749b7d293c06c57d46a109e4",
		library: "$(filter-out src/dnsmasq.c,$(wildcard src/*.c))", cppflags: `-DVERSION='"2.90"'`,
	}
)

// The goals were chosen from the source, whether or not fgo gets there. No seed has a word that one of them needs.
var allServers = []server{
	{
		target:  target{lighttpd, "lighttpd", "src/server.c src/mod_indexfile.c src/mod_staticfile.c", false},
		network: "tcp", args: "-D -f lighttpd.conf", seed: "GET / HTTP/1.1\r\nHost: a\r\nAccept: */*\r\n\r\n",
		setup: `mkdir www; seq 300 >www/index.html
			printf '%s\n' 'server.bind = "127.0.0.1"' "server.port = $PORT" 'server.document-root = var.CWD + "/www"' \
				'index-file.names = ("index.html")' 'mimetype.assign = (".html" => "text/html")' >lighttpd.conf`,
		goals: []serverGoal{
			{"http-header-glue.c:215", "an If-None-Match header that matches"},
			{"http_range.c:317", "a Range header with two distant ranges"},
			{"request.c:490", "a Transfer-Encoding header that says chunked"},
			{"h2.c:570", "HTTP/2's preface, a SETTINGS frame and a PING frame"},
		},
	},
	{
		target:  target{dnsmasq, "dnsmasq", "src/dnsmasq.c", false},
		network: "udp", args: "--no-daemon --conf-file=dnsmasq.conf",
		seed: "\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x03www\x07example\x04test\x00\x00\x01\x00\x01",
		setup: `printf '%s\n' "port=$PORT" listen-address=127.0.0.1 bind-interfaces no-resolv no-hosts log-facility=- \
			host-record=www.example.test,192.0.2.1 srv-host=_ldap._tcp.example.test,www.example.test,389 >dnsmasq.conf`,
		goals: []serverGoal{
			{"forward.c:1775", "an additional OPT record with the DO bit"},
			{"rfc1035.c:2097", "an SRV query for the one such name"},
			{"rfc1035.c:229", "a PTR query under ip6.arpa with a label of one hex digit"},
		},
	},
}
