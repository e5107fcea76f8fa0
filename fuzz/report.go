package fuzz

import (
	"bytes"
	"fmt"

	"fgo/fuzz/internal/outdir"
	"fgo/fuzz/internal/report"
)

// The formats of a report.
const (
	ReportHTML     = "html"
	ReportMarkdown = "markdown"
	ReportSARIF    = "sarif"
)

// Report returns a report on the campaign in dir, which may be the parent of
// several instances. SARIF names files relative to sourceRoot, an absolute path.
func Report(dir, format, sourceRoot string) ([]byte, error) {
	campaign, err := report.Load(dir)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	switch format {
	case ReportHTML:
		err = campaign.HTML(&out)
	case ReportMarkdown:
		err = campaign.Markdown(&out)
	case ReportSARIF:
		err = campaign.SARIF(&out, sourceRoot)
	default:
		err = fmt.Errorf("there is no report format %q; choose %s, %s or %s", format, ReportHTML, ReportMarkdown, ReportSARIF)
	}
	return out.Bytes(), err
}

// CampaignFile returns the file of the campaign in dir that path leads to, or "".
// An earlier report is not the campaign's.
func CampaignFile(dir, path string) string { return outdir.OwnFile(dir, path) }
