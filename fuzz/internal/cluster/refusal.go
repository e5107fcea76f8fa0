package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// defaultPatience lets an operator raise a limit, or a server reload its users, before a refusal is final.
const defaultPatience = 30 * time.Second

// ErrRefused is wrapped by the error for a refusal that stood when a node gave up or left.
var ErrRefused = errors.New("the node cannot share its work")

// refusal explains an error that waiting will not cure, and is nil for any other.
func (a address) refusal(err error) error {
	var unverified *tls.CertificateVerificationError
	var remote *net.OpError
	var answer *jetstream.APIError
	switch text := strings.ToLower(err.Error()); {
	case errors.Is(err, nats.ErrAuthorization) || strings.Contains(text, "authorization violation"):
		return fmt.Errorf("%v refused the credentials; give them in the URL or in NATS_TOKEN, NATS_USER and NATS_PASSWORD, NATS_CREDS or NATS_NKEY", a)
	case strings.Contains(text, "authentication expired") || strings.Contains(text, "authentication revoked"):
		return fmt.Errorf("%v no longer takes the credentials (%q); give new ones", a, err.Error())
	case errors.Is(err, nats.ErrPermissionViolation):
		return fmt.Errorf("%v denies this user a subject (%q); allow fgo.%s.>, $JS.API.>, $KV.%s.> and _INBOX.>", a, err.Error(), a.campaign, a.bucketName())
	case errors.As(err, &unverified):
		return fmt.Errorf("cannot trust %v: %w; name its certificate authority's file in NATS_CA", a, unverified.Err)
	// The server's alert may be lost as it hangs up.
	case errors.As(err, &remote) && remote.Op == "remote error", strings.Contains(text, "closed by remote after tls handshake"):
		return fmt.Errorf("%v refused the TLS connection (%w); name this node's certificate and key in NATS_CERT and NATS_KEY", a, err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("%v does not offer TLS; turn it on there, or use nats:// without NATS_CA and NATS_CERT", a)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("%v has no JetStream; start nats-server with -js, or use fgo serve", a)
	case errors.As(err, &answer) && !isPassing(answer):
		return fmt.Errorf("%v refuses the campaign (%q, code %d); raise that limit on the server, or remove old campaigns", a, answer.Description, answer.ErrorCode)
	case errors.Is(err, nats.ErrMaxPayload), strings.Contains(text, "maximum") && strings.Contains(text, "exceeded"):
		return fmt.Errorf("%v refuses the node (%q); raise that limit on the server", a, err.Error())
	}
	return nil
}

// JetStream's codes for its errors.
const (
	noPeers, notClustered, noResources = 10005, 10074, 10023
	noStorage, overAccountLimit        = 10047, 10122
	storeFailed, storedJustNow         = 10077, 10164
)

// isPassing reports whether JetStream's answer comes from an election, a restart or another node's work.
func isPassing(answer *jetstream.APIError) bool {
	const unavailable, notFound, streamOffline, consumerOffline = 503, 404, 10118, 10119
	switch code := answer.ErrorCode; {
	case code == storeFailed: // which a server also says while it shuts down
		return !strings.Contains(answer.Description, "exceed") && !strings.Contains(answer.Description, "large") && !strings.Contains(answer.Description, "space")
	case code == noResources || lacksRoom(answer):
		return false
	case answer.Code == unavailable || answer.Code == notFound:
		return true
	}
	const incomplete, notActive, notAssigned, notLeader, createFailed, consumerFailed = 10004, 10006, 10007, 10009, 10049, 10012
	return slices.Contains([]jetstream.ErrorCode{incomplete, noPeers, notActive, notAssigned, notLeader, streamOffline, consumerOffline,
		createFailed, consumerFailed, storedJustNow, jetstream.JSErrCodeStreamNameInUse}, answer.ErrorCode)
}

// lacksRoom reports whether a smaller stream might be allowed.
func lacksRoom(answer *jetstream.APIError) bool {
	return answer.ErrorCode == noStorage || answer.ErrorCode == overAccountLimit ||
		answer.ErrorCode == noPeers && strings.Contains(answer.Description, "storage")
}

// cause returns what lies behind an error. The server reports a denied subject or a
// revoked user apart from the request, which only times out.
func (l *link) cause(err error) error {
	if l == nil {
		return err
	}
	last, timedOut := l.conn.LastError(), errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout)
	if last == nil || l.refusal(last) == nil || l.conn.IsConnected() && (!timedOut || !errors.Is(last, nats.ErrPermissionViolation)) {
		return err
	}
	return last
}

// refusals are those that stand, by what was refused.
type refusals struct {
	mu       sync.Mutex
	standing map[string]standing
}

type standing struct {
	err   error
	since time.Time
}

// note records a refusal, or with nil its end, and returns how long it has stood.
func (r *refusals) note(what string, err error) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, known := r.standing[what]
	if err == nil {
		delete(r.standing, what)
		return 0
	} else if !known {
		s.since = time.Now()
	}
	r.standing[what] = standing{err, s.since}
	return time.Since(s.since)
}

// forget ends them all. A server that goes away may refuse things as it does so.
func (r *refusals) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.standing)
}

// oldest returns the error for the refusal that has stood longest, or nil.
func (r *refusals) oldest() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var first standing
	for _, s := range r.standing {
		if first.err == nil || s.since.Before(first.since) {
			first = s
		}
	}
	if first.err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrRefused, first.err)
}

// judge notes how a step has ended, and reports whether the server refused it. A refusal
// that lasts is the node's failure.
func (n *Node) judge(step string, err error) (refused bool) {
	if err == nil {
		n.refusals.note(step, nil)
		return false
	}
	refusal := n.address.refusal(n.link.Load().cause(err))
	if refusal == nil {
		return false
	}
	n.noticeOnce(refusal.Error(), "%v", refusal)
	if n.refusals.note(step, refusal) >= n.options.Patience && n.options.Fail != nil {
		n.options.Fail(n.refusals.oldest())
	}
	return true
}
