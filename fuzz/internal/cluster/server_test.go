package cluster

import (
	"strings"
	"testing"
)

// The addresses are only checked here; nothing listens on them.
func TestServerNeedsTokenOffLoopback(t *testing.T) {
	for listen, needsToken := range map[string]bool{
		"127.0.0.1:0": false, "localhost:4222": false, "[::1]:4222": false,
		":4222": true, "0.0.0.0:4222": true, "[::]:4222": true, "192.0.2.1:4222": true, "localhost.example:4222": true,
	} {
		for _, token := range []string{"", " "} {
			if _, err := (ServerOptions{Listen: listen, Token: token}).convert(); needsToken != (err != nil && strings.Contains(err.Error(), "NATS_TOKEN")) {
				t.Errorf("%s: %v", listen, err)
			}
		}
		if o, err := (ServerOptions{Listen: listen, Token: secret}).convert(); err != nil || o.Authorization != secret {
			t.Errorf("%s with a token: %v", listen, err)
		}
	}
}

func TestEmbeddedServer(t *testing.T) {
	cert, key := certificate(t)
	t.Setenv("NATS_CA", cert)
	o := ServerOptions{Listen: "127.0.0.1:0", Dir: t.TempDir(), Token: secret, Cert: cert, Key: key, Log: func(line string) {
		if strings.Contains(line, secret) {
			t.Errorf("logged %q", line)
		}
	}}
	s := must[*Server](t)(StartServer(o))
	refused(t, s.URL()+"/test", "NATS_TOKEN")
	t.Setenv("NATS_TOKEN", secret+"?")
	refused(t, s.URL()+"/test", "NATS_TOKEN")
	t.Setenv("NATS_TOKEN", secret)
	admitted(t, s.URL()+"/test")

	for want, other := range map[string]ServerOptions{
		"in use by another fgo":  o,
		"address already in use": {Listen: strings.TrimPrefix(s.URL(), "tls://"), Dir: t.TempDir()},
		"HOST:PORT":              {Listen: "4222"},
		"both --tls-cert":        {Listen: o.Listen, Cert: cert},
		"cannot use --tls-cert":  {Listen: o.Listen, Cert: key, Key: key},
	} {
		if _, err := StartServer(other); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q; got %v", want, err)
		}
	}

	check(t, s.Close())
	s = must[*Server](t)(StartServer(o))
	if kept := must[*Overview](t)(Inspect(t.Context(), s.URL()+"/test")); kept.Inputs != 1 {
		t.Errorf("after a restart: %+v", kept)
	}
	check(t, s.Close())
}
