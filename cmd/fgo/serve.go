package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"fgo/fuzz"
	"fgo/internal/textfile"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "run a server through which several machines share a campaign",
		Description: `The server is nats-server with JetStream, and runs until it is interrupted. On any
address but loopback it needs a token, from NATS_TOKEN or --token-file. Without
--tls-cert, the token and the inputs cross the network in the clear.

   fgo serve
   fgo fuzz --cluster nats://127.0.0.1:4222/png -i seeds -o out -- ./prog @@

   export NATS_TOKEN=$(openssl rand -hex 16)
   fgo serve --listen 10.0.0.5:4222`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "listen", Value: fuzz.DefaultListen, Usage: "listen on `HOST:PORT`; port 0 takes a free one"},
			&cli.StringFlag{Name: "dir", Value: "fgo-server", Usage: "keep the campaigns in `DIR`"},
			&cli.StringFlag{Name: "token-file", Usage: "read the token from `FILE`"},
			&cli.StringFlag{Name: "tls-cert", Usage: "use TLS, with the certificate in `FILE`"},
			&cli.StringFlag{Name: "tls-key", Usage: "the certificate's key is in `FILE`"},
		},
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return errors.New("fgo serve takes no arguments; give the address with --listen HOST:PORT")
			}
			token, err := readToken(c.String("token-file"))
			if err != nil {
				return err
			}
			return fuzz.Serve(c.Context, fuzz.ServerOptions{
				Listen: c.String("listen"), Dir: c.String("dir"), Token: token,
				Cert: c.String("tls-cert"), Key: c.String("tls-key"),
			}, c.App.Writer, c.App.ErrWriter)
		},
	}
}

// readToken takes no token from the command line, which every user can read.
func readToken(path string) (string, error) {
	if path == "" {
		return os.Getenv("NATS_TOKEN"), nil
	}
	const limit = 4096
	text, err := textfile.ReadFile(path, limit)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	words := strings.Fields(text)
	if len(words) != 1 {
		return "", fmt.Errorf("%s must hold the token as one word, and nothing else", textfile.Printable(path))
	}
	return words[0], nil
}
