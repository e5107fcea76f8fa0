package fuzz

import (
	"io"

	"fgo/fuzz/internal/report"
)

// Hotspots lists the top hottest edges of the campaign in dir, by hits and by time.
func Hotspots(w io.Writer, dir string, top int) error {
	campaign, err := report.Load(dir)
	if err != nil {
		return err
	}
	return campaign.Hotspots(w, top)
}
