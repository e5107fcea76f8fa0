package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"fgo/fuzz"
)

func hotspotsCommand() *cli.Command {
	return &cli.Command{
		Name:      "hotspots",
		Usage:     "list the edges that a campaign's seeds run most often and longest",
		ArgsUsage: "OUT",
		Description: `OUT is the folder that fgo fuzz was given with -o. Hits are the mean per run over
the seeds that run the edge. Times are there if the strategy measured them.

Examples:
   fgo hotspots out
   fgo fuzz --strategy spotfuzz -V 60 -i seeds -o out -- ./prog @@ && fgo hotspots -n 5 out`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "top", Aliases: []string{"n"}, Value: 15, Usage: "show `N` edges in each list; a campaign keeps 50"},
		},
		Action: func(c *cli.Context) error {
			dir, err := campaignFolder(c)
			if err != nil {
				return err
			}
			if c.Int("top") < 1 {
				return errors.New("--top must be at least 1")
			}
			return fuzz.Hotspots(c.App.Writer, dir, c.Int("top"))
		},
	}
}
