package main

import (
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"fgo/fuzz"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show the nodes, goals and bugs of a campaign",
		ArgsUsage: "OUT | nats://HOST:PORT/CAMPAIGN",
		Description: `OUT is a campaign's folder, the folder that instances with -M and -S share, or
   that of fgo ci.

   fgo status out
   fgo status --json nats://127.0.0.1:4222/png`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "json", Usage: "write JSON"},
			&cli.StringFlag{Name: "cluster", Usage: "the same as giving `URL` as the argument"},
		},
		Action: func(c *cli.Context) error {
			// The library reads no flags after an argument.
			places := slices.DeleteFunc(c.Args().Slice(), func(arg string) bool { return arg == "--json" })
			asJSON := c.Bool("json") || len(places) < c.NArg()
			if c.IsSet("cluster") {
				places = append(places, c.String("cluster"))
			}
			if len(places) != 1 {
				return errors.New("name one campaign, by its folder or its cluster URL: fgo status OUT")
			}
			text, err := fuzz.Overview(c.Context, places[0], asJSON)
			if err == nil {
				_, err = c.App.Writer.Write(text)
			}
			return err
		},
	}
}
