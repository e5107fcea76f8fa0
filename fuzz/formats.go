package fuzz

import (
	"fgo/fuzz/internal/cluster"
	"fgo/fuzz/internal/explain"
	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/parts"
	"fgo/fuzz/internal/status"
)

// The versions of what a campaign stores and sends.
const (
	FolderFormat  = outdir.Format
	ResultFormat  = status.Format
	InsightFormat = explain.Format
	AimFormat     = aimFormat
	MessageFormat = cluster.Format
	PartsFormat   = parts.Format
)
