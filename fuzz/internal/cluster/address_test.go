package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

const secret = "s3cret"

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"nats://h/c":                        "nats://h/c  ",
		" tls://h:1/my-run_2/\r\n":          "tls://h:1/my-run_2  ",
		"nats://[::1]:4222/c":               "nats://[::1]:4222/c  ",
		"nats://token@a,b:2/c":              "nats://a,nats://b:2/c token ",
		"nats://u:p@a,nats://u:p@b/c":       "nats://a,nats://b/c u p",
		"nats://u:a%40b@h/c":                "nats://h/c u a@b",
		"nats://u:a/b,c@d#e?f:100%@h/c":     "nats://h/c u a/b,c@d#e?f:100%",
		"h:4222/c":                          "error: start with nats://",
		"http://h/c":                        "error: start with nats://",
		"nats://h:4222":                     "error: no campaign",
		"nats://h:4222/":                    "error: no campaign",
		"nats://a,nats://b":                 "error: no campaign",
		"nats://u:" + secret + "/x@h":       "error: no campaign",
		"nats://h/a.b":                      "error: campaign name",
		"nats://h/>":                        "error: campaign name",
		"nats:///c":                         "error: host or port",
		"nats://h:99999/c":                  "error: host or port",
		"nats://h/a/b":                      "error: host or port",
		"nats://u:" + secret + "/c":         "error: host or port",
		"nats://" + secret + "@a,tls://b/c": "error: mixes",
	} {
		a, err := parseAddress(text)
		if part, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), secret) {
				t.Errorf("%q: %v", text, err)
			}
		} else if got := fmt.Sprintf("%v %s %s", a, a.user, a.password); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	f.Add("nats://", "u:p", "h:1,b/c")
	f.Add("tls://a,tls://", "x/y@z", "[::1]/c")
	f.Fuzz(func(t *testing.T, before, credentials, after string) {
		text := before + credentials + "@" + after
		if a, err := parseAddress(text); err == nil {
			if again, err := parseAddress(a.String()); err != nil || again.user != "" || !slices.Equal(again.servers, a.servers) {
				t.Errorf("%q prints as %q: %v", text, a, err)
			}
		}
		if got := RedactArgs([]string{"nats://" + credentials + "@h/c"}); got[0] != "nats://***@h/c" {
			t.Errorf("redacted to %q", got)
		}
	})
}

func TestRedactArgs(t *testing.T) {
	args := strings.Fields("fgo --cluster nats://u:p@h/c --cluster=tls://t@a,tls://t@b/c --cluster u:p@h/c --cluster=t@h nats://h/c -- ./a@b @@")
	want := "fgo --cluster nats://***@h/c --cluster=tls://***@b/c --cluster ***@h/c --cluster=***@h nats://h/c -- ./a@b @@"
	if got := strings.Join(RedactArgs(args), " "); got != want || args[2] != "nats://u:p@h/c" {
		t.Errorf("got %s", got)
	}
}

// admitted checks that a node can work at url, and that nothing it says holds the secret.
func admitted(t *testing.T, url string) {
	t.Helper()
	n := join(t, url, "a")
	n.PublishInput([]byte("x"))
	check(t, n.Close())
	if o := must[*Overview](t)(Inspect(t.Context(), url)); o.Inputs != 1 || strings.Contains(fmt.Sprint(o), secret) || n.told(secret) > 0 {
		t.Errorf("overview %+v", o)
	}
}

func refused(t *testing.T, url, advice string) {
	t.Helper()
	_, joining := Join(url, "build", "a", Options{})
	_, inspecting := Inspect(t.Context(), url)
	for _, err := range []error{joining, inspecting} {
		if err == nil || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), secret) {
			t.Errorf("want advice on %s; got %v", advice, err)
		}
	}
}

func TestTokenAndPassword(t *testing.T) {
	s := newServer(t, func(o *server.Options) { o.Authorization = secret }).start()
	refused(t, s.url(), "NATS_TOKEN")
	refused(t, "nats://wrong"+secret+"@"+s.host()+"/test", "NATS_TOKEN")
	admitted(t, "nats://"+secret+"@"+s.host()+"/test")
	t.Setenv("NATS_TOKEN", secret)
	admitted(t, s.url())

	const password = secret + "/@,:"
	s = newServer(t, func(o *server.Options) { o.Username, o.Password = "me", password }).start()
	admitted(t, "nats://me:"+password+"@"+s.host()+"/test")
	t.Setenv("NATS_PASSWORD", password)
	admitted(t, "nats://me@"+s.host()+"/test")
	t.Setenv("NATS_USER", "me")
	admitted(t, s.url())

	s.stop()
	n := join(t, "nats://me:"+password+"@"+s.host()+"/test", "a")
	if err := n.Close(); n.told("is away") != 1 || n.told(secret) > 0 || strings.Contains(fmt.Sprint(err), secret) {
		t.Errorf("notices %q, error %v", n.notices, err)
	}
}

func TestNkey(t *testing.T) {
	pair := must[nkeys.KeyPair](t)(nkeys.CreateUser())
	seed := filepath.Join(t.TempDir(), "seed")
	check(t, os.WriteFile(seed, must[[]byte](t)(pair.Seed()), 0o600))
	s := newServer(t, func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: must[string](t)(pair.PublicKey())}} }).start()
	refused(t, s.url(), "NATS_NKEY")
	t.Setenv("NATS_NKEY", seed)
	admitted(t, s.url())
}

func TestVariableNamesNoFile(t *testing.T) {
	url := newServer(t, nil).url()
	for _, name := range []string{"NATS_CREDS", "NATS_NKEY", "NATS_CA", "NATS_CERT"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, secret)
			refused(t, url, name+" must name a readable file")
		})
	}
}

// certificate writes a self-signed certificate for 127.0.0.1 and its key.
func certificate(t *testing.T) (cert, key string) {
	private := must[*ecdsa.PrivateKey](t)(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", must[[]byte](t)(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		write("PRIVATE KEY", must[[]byte](t)(x509.MarshalPKCS8PrivateKey(private)))
}

func TestMutualTLS(t *testing.T) {
	cert, key := certificate(t)
	refused(t, "tls://"+newServer(t, nil).start().host()+"/test", "does not offer TLS")
	s := newServer(t, func(o *server.Options) {
		o.TLSConfig = must[*tls.Config](t)(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true}))
		o.TLSTimeout = 60
	}).start()
	refused(t, s.url(), "NATS_CA")
	t.Setenv("NATS_CA", cert)
	refused(t, s.url(), "NATS_CERT")
	t.Setenv("NATS_CERT", cert)
	t.Setenv("NATS_KEY", key)
	admitted(t, "tls://"+s.host()+"/test")
}
