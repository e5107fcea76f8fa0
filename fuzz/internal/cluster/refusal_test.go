package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
)

// limitedServer starts a server whose account has JetStream's limits, as its configuration writes them.
func limitedServer(t *testing.T, limits, permissions string) (url string) {
	path := filepath.Join(t.TempDir(), "conf")
	check(t, os.WriteFile(path, []byte("accounts {A {jetstream {"+limits+"}, users [{user: u, password: p, permissions {"+permissions+"}}]}}"), 0o600))
	s := newServer(t, func(o *server.Options) { check(t, o.ProcessConfigFile(path)) }).start()
	return "nats://u:p@" + s.host() + "/test"
}

func TestLimitsAreNamed(t *testing.T) {
	t.Parallel()
	for limits, want := range map[string]string{
		"max_streams: 1": "maximum number of streams",
		"max_file: 1KB":  "insufficient storage",
	} {
		if _, err := Join(limitedServer(t, limits, ""), "build", "a", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", limits, err)
		}
	}
	url := limitedServer(t, "max_consumers: 2", "")
	join(t, url, "a")
	if _, err := Join(url, "build", "b", Options{}); err == nil || !strings.Contains(err.Error(), "maximum consumers") {
		t.Errorf("got %v", err)
	}
}

func TestFullStreamKeepsFindingsAndNewInputs(t *testing.T) {
	t.Parallel()
	url := limitedServer(t, "max_bytes_required: true, max_file: 3MB, disk_max_stream_bytes: 1MB", "")
	a := join(t, url, "a")
	a.PublishBug("bug", "", []byte("crash"))
	a.flush()
	for i := range 200 {
		a.PublishInput(noise(byte(i), 20_000))
	}
	a.flush()
	a.PublishInput([]byte("newest"))
	check(t, a.Close())
	b := join(t, url, "b")
	b.await(Bug, 1)
	eventually(t, "the newest input arrives", func() bool { return strings.Contains(contents(b.got(Input)), "newest") })
	if n := len(b.got(Input)); n < 10 || n > 53 || a.told("oldest inputs") != 1 {
		t.Errorf("%d inputs are left in 1 MiB", n)
	}
}

func TestLastingRefusalFailsTheNode(t *testing.T) {
	t.Parallel()
	failed := make(chan error, 1)
	a := joinWith(t, limitedServer(t, "max_streams: 9", `publish {deny: "fgo.test.input.>"}`), "build", "a", Options{Patience: time.Nanosecond, Fail: func(err error) {
		select {
		case failed <- err:
		default:
		}
	}})
	a.PublishInput([]byte("x"))
	eventually(t, "the node fails", func() bool { return len(failed) > 0 })
	for _, err := range []error{<-failed, a.Close()} {
		if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "denies this user a subject") {
			t.Errorf("got %v", err)
		}
	}
}

func TestUnboundedStreamOpens(t *testing.T) {
	t.Parallel()
	s := newServer(t, nil).start()
	conn := must[*nats.Conn](t)(nats.Connect(s.host()))
	defer conn.Close()
	js := must[jetstream.JetStream](t)(jetstream.New(conn))
	stream := must[jetstream.Stream](t)(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "FGO_test", Subjects: []string{"fgo.test.>"}}))
	must[jetstream.KeyValue](t)(js.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "FGO_test_nodes"}))
	join(t, s.url(), "a").PublishInput([]byte("x"))
	join(t, s.url(), "b").await(Input, 1)
	if size := must[*jetstream.StreamInfo](t)(stream.Info(t.Context())).Config.MaxBytes; size != -1 {
		t.Errorf("it was bounded to %d", size)
	}
}

func TestCredsFile(t *testing.T) {
	pair := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		keys := must[nkeys.KeyPair](t)(create())
		return keys, must[string](t)(keys.PublicKey())
	}
	operator, operatorID := pair(nkeys.CreateOperator)
	account, accountID := pair(nkeys.CreateAccount)
	_, systemID := pair(nkeys.CreateAccount)
	resolver, claims := &server.MemAccResolver{}, jwt.NewAccountClaims(accountID)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: 64 << 20, MemoryStorage: 1 << 20, Streams: 2, Consumer: -1, MaxBytesRequired: true}
	check(t, resolver.Store(accountID, must[string](t)(claims.Encode(operator))))
	check(t, resolver.Store(systemID, must[string](t)(jwt.NewAccountClaims(systemID).Encode(operator))))
	s := newServer(t, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver, o.SystemAccount = []string{operatorID}, resolver, systemID
	}).start()
	useCreds := func(signer nkeys.KeyPair) {
		user, userID := pair(nkeys.CreateUser)
		token := must[string](t)(jwt.NewUserClaims(userID).Encode(signer))
		path := filepath.Join(t.TempDir(), "user.creds")
		check(t, os.WriteFile(path, must[[]byte](t)(jwt.FormatUserConfig(token, must[[]byte](t)(user.Seed()))), 0o600))
		t.Setenv("NATS_CREDS", path)
	}
	useCreds(account)
	join(t, s.url(), "a").PublishInput([]byte("x"))
	join(t, s.url(), "b").await(Input, 1)
	stranger, _ := pair(nkeys.CreateAccount)
	useCreds(stranger)
	if _, err := Join(s.url(), "build", "c", Options{}); err == nil || !strings.Contains(err.Error(), "refused the credentials") {
		t.Errorf("got %v", err)
	}
}
