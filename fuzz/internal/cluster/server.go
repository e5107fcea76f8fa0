package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sys/unix"
)

// DefaultListen is NATS's usual port, for this machine only.
const DefaultListen = "127.0.0.1:4222"

// ServerOptions are the settings of an embedded server.
type ServerOptions struct {
	Listen    string // HOST:PORT; port 0 takes a free one
	Dir       string // where the campaigns are stored
	Token     string // required unless HOST is a loopback address
	Cert, Key string // PEM files, for TLS
	Log       func(line string)
}

// Server is an embedded nats-server with JetStream.
type Server struct {
	inner *server.Server
	lock  *os.File
	tls   bool
}

func (o ServerOptions) convert() (*server.Options, error) {
	host, portText, err := net.SplitHostPort(o.Listen)
	port, badPort := strconv.ParseUint(portText, 10, 16)
	if err != nil || badPort != nil {
		return nil, errors.New("--listen takes HOST:PORT, such as " + DefaultListen)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() && strings.TrimSpace(o.Token) == "" {
		return nil, fmt.Errorf("other machines can reach %s, so it needs a token; set NATS_TOKEN here and on every node", o.Listen)
	}
	options := &server.Options{
		Host: host, Port: cmp.Or(int(port), server.RANDOM_PORT), Authorization: o.Token,
		JetStream: true, StoreDir: o.Dir, NoSigs: true,
	}
	if (o.Cert == "") != (o.Key == "") {
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	if o.Cert != "" {
		if options.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: o.Cert, KeyFile: o.Key}); err != nil {
			return nil, fmt.Errorf("cannot use --tls-cert and --tls-key: %w", err)
		}
	}
	return options, nil
}

// StartServer returns once the server takes connections.
func StartServer(o ServerOptions) (*Server, error) {
	options, err := o.convert()
	if err != nil {
		return nil, err
	}
	lock, err := lockStore(o.Dir)
	if err != nil {
		return nil, err
	}
	inner, err := server.NewServer(options)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s := &Server{inner: inner, lock: lock, tls: o.Cert != ""}
	log := serverLog{line: o.Log, fatal: make(chan string, 1)}
	inner.SetLogger(log, false, false)
	inner.Start() // returns after it has loaded the store
	for !inner.ReadyForConnections(50 * time.Millisecond) {
		select {
		case reason := <-log.fatal:
			return nil, errors.Join(fmt.Errorf("the server did not start: %s; check --listen and --dir", reason), s.Close())
		default:
		}
	}
	return s, nil
}

// lockStore keeps a second server out of the folder, where it would damage the streams.
func lockStore(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the server's folder: %w", err)
	}
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("%s is in use by another fgo; choose another folder with --dir", dir)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// URL returns the server's address, to which a campaign's name is added.
func (s *Server) URL() string {
	if s.tls {
		return "tls://" + s.inner.Addr().String()
	}
	return "nats://" + s.inner.Addr().String()
}

// Close stops the server once it has written what it holds.
func (s *Server) Close() error {
	s.inner.Shutdown()
	s.inner.WaitForShutdown()
	return s.lock.Close()
}

// serverLog passes on the server's warnings and errors.
type serverLog struct {
	line  func(string)
	fatal chan string
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func (l serverLog) Warnf(format string, args ...any) {
	// This one advises a change to a configuration file that there is not.
	if !strings.HasPrefix(format, "Plaintext passwords") {
		l.Errorf(format, args...)
	}
}

func (l serverLog) Errorf(format string, args ...any) {
	if l.line != nil {
		l.line(fmt.Sprintf(format, args...))
	}
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
	}
}
