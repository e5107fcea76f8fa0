package outdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"fgo/internal/samefile"
)

// OwnFile returns the file that a campaign has written and path leads to, or "".
func OwnFile(campaign, path string) string {
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	instances, _ := Instances(campaign) // what is no campaign owns nothing
	var own []string
	for _, instance := range instances {
		for _, name := range slices.Concat(replacedFiles, []string{formatFile, seedsFile, mainFile}) {
			own = append(own, filepath.Join(instance, name))
		}
		for _, dir := range slices.Concat(inputDirs, []string{filesDir}) {
			_ = filepath.WalkDir(filepath.Join(instance, dir), func(file string, _ fs.DirEntry, _ error) error {
				own = append(own, file)
				return nil
			})
		}
	}
	return samefile.Among(path, own...)
}

// InCampaign reports whether a folder is a campaign's, or one of those in it.
func InCampaign(path string) bool { return isInstance(path) || isInstance(filepath.Join(path, "..")) }
