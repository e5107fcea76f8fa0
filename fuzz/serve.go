package fuzz

import (
	"context"
	"errors"
	"fmt"
	"io"

	"fgo/fuzz/internal/cluster"
	"fgo/internal/textfile"
)

// DefaultListen is where Serve listens unless told otherwise.
const DefaultListen = cluster.DefaultListen

// ServerOptions are the settings of Serve.
type ServerOptions = cluster.ServerOptions

// Serve runs a server for --cluster until ctx ends. It writes its address to
// out, and its warnings to log.
func Serve(ctx context.Context, o ServerOptions, out, log io.Writer) error {
	o.Log = func(line string) { _, _ = fmt.Fprintln(log, "server:", textfile.Printable(line)) }
	server, err := cluster.StartServer(o)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Serving at %[1]s, with the campaigns in %[2]s\nOn each node, add to fgo fuzz: --cluster %[1]s/CAMPAIGN\n",
		server.URL(), textfile.Printable(o.Dir))
	if o.Token != "" {
		text += "The nodes need the token in NATS_TOKEN.\n"
	}
	if _, err = io.WriteString(out, text); err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, server.Close())
}
