package cluster

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// address is a parsed cluster URL. It prints without its credentials.
type address struct {
	servers  []string // scheme://host:port
	campaign string
	user     string // a token if there is no password
	password string
}

var (
	validCampaign = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	validHost     = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
	nextURL       = regexp.MustCompile(`,(nats|tls|wss?)://`)
	schemes       = []string{"nats", "tls", "ws", "wss"}
)

// IsURL reports whether text is meant as a cluster URL rather than a path.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// parseAddress reads SCHEME://[CREDENTIALS@]HOST[:PORT][,HOST[:PORT]...]/CAMPAIGN,
// where each further host may also be a URL of its own. Passwords need not be
// escaped, which rules out net/url. No error repeats any of the text.
func parseAddress(text string) (address, error) {
	fail := func(what string) (address, error) {
		return address{}, fmt.Errorf("the cluster URL %s; its form is nats://HOST:PORT/CAMPAIGN", what)
	}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	if !slices.Contains(schemes, scheme) {
		return fail("does not start with nats://, tls://, ws:// or wss://")
	}
	rest = strings.TrimSuffix(rest, "/")
	slash := strings.LastIndexByte(rest, '/')
	if slash < 0 || slash < strings.LastIndexByte(rest, '@') || strings.HasSuffix(rest[:slash], ":/") {
		return fail("names no campaign")
	}
	a := address{campaign: rest[slash+1:]}
	if !validCampaign.MatchString(a.campaign) {
		return fail("needs a campaign name of 1 to 64 letters, digits, _ and -")
	}
	for _, part := range nextURL.Split(rest[:slash], -1) {
		if at := strings.LastIndexByte(part, '@'); at >= 0 {
			user, password, _ := strings.Cut(part[:at], ":")
			a.user, a.password, part = unescape(user), unescape(password), part[at+1:]
		}
		for host := range strings.SplitSeq(part, ",") {
			if !isHostPort(host) {
				return fail("has a host or port that is not valid")
			}
			a.servers = append(a.servers, scheme+"://"+host)
		}
	}
	for _, other := range nextURL.FindAllStringSubmatch(rest, -1) {
		if other[1] != scheme {
			return fail("mixes schemes")
		}
	}
	return a, nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func isHostPort(text string) bool {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		if host, port, err = net.SplitHostPort(text + ":4222"); err != nil {
			return false
		}
	}
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0 && (validHost.MatchString(host) || net.ParseIP(host) != nil)
}

func (a address) String() string { return strings.Join(a.servers, ",") + "/" + a.campaign }

// RedactArgs returns a copy of a command line with *** in place of the
// credentials in every URL, and in the value of --cluster whatever its form.
func RedactArgs(args []string) []string {
	redacted := slices.Clone(args)
	for i, arg := range args {
		at := strings.LastIndexByte(arg, '@')
		if at < 0 {
			continue
		}
		flag, _, joined := strings.Cut(arg, "=")
		switch scheme := strings.Index(arg[:at], "://"); {
		case scheme >= 0:
			redacted[i] = arg[:scheme] + "://***" + arg[at:]
		case joined && isClusterFlag(flag):
			redacted[i] = flag + "=***" + arg[at:]
		case i > 0 && isClusterFlag(args[i-1]):
			redacted[i] = "***" + arg[at:]
		}
	}
	return redacted
}

func isClusterFlag(arg string) bool { return arg == "--cluster" || arg == "-cluster" }

// options returns how to connect. Credentials come from the URL or else from
// the variables that the nats command reads.
func (a address) options(name string) ([]nats.Option, error) {
	options := []nats.Option{
		nats.Name("fgo " + name),
		nats.Timeout(requestTimeout),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(retryPause),
		nats.ReconnectBufSize(-1), // the backlog does this, within its bound
		nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(10 * time.Second), // notices a dead link in half a minute
		nats.FlusherTimeout(requestTimeout),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints
	}
	user, password := a.user, a.password
	if user == "" {
		user, password = os.Getenv("NATS_USER"), os.Getenv("NATS_PASSWORD")
	} else if password == "" && os.Getenv("NATS_USER") == "" {
		password = os.Getenv("NATS_PASSWORD")
	}
	switch {
	case password != "":
		options = append(options, nats.UserInfo(user, password))
	case user != "":
		options = append(options, nats.Token(user))
	case os.Getenv("NATS_TOKEN") != "":
		options = append(options, nats.Token(os.Getenv("NATS_TOKEN")))
	}
	fromFiles, err := fileOptions()
	return append(options, fromFiles...), err
}

// fileOptions reads the variables that name files. Its errors leave their
// values out, since a user may have put the secret itself there.
func fileOptions() ([]nats.Option, error) {
	var options []nats.Option
	for _, v := range []struct {
		name, holds string
		option      func(path string) nats.Option
	}{
		{"NATS_CREDS", "a user's JWT and seed", func(path string) nats.Option { return nats.UserCredentials(path) }},
		{"NATS_NKEY", "a user's seed", nkeyOption},
		{"NATS_CA", "certificates in PEM form", func(path string) nats.Option { return nats.RootCAs(path) }},
		{"NATS_CERT", "a certificate in PEM form, whose key is in the file that NATS_KEY names",
			func(path string) nats.Option { return nats.ClientCert(path, os.Getenv("NATS_KEY")) }},
	} {
		path := os.Getenv(v.name)
		if path == "" {
			continue
		}
		option := v.option(path)
		if option(&nats.Options{}) != nil {
			return nil, errors.New(v.name + " must name a readable file with " + v.holds)
		}
		options = append(options, option)
	}
	return options, nil
}

func nkeyOption(path string) nats.Option {
	option, err := nats.NkeyOptionFromSeed(path)
	if err != nil {
		return func(*nats.Options) error { return err }
	}
	return option
}
