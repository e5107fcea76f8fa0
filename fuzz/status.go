package fuzz

import (
	"context"
	"encoding/json"

	"fgo/fuzz/internal/overview"
)

// Overview describes the campaign in a folder, in a parent of instances, or at
// a cluster's URL, as tables or as JSON.
func Overview(ctx context.Context, place string, asJSON bool) ([]byte, error) {
	o, err := overview.Load(ctx, place)
	if err != nil {
		return nil, err
	}
	if !asJSON {
		return []byte(o.Text()), nil
	}
	text, err := json.MarshalIndent(o, "", "  ")
	return append(text, '\n'), err
}
