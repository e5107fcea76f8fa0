// Package samefile keeps an output from overwriting an input under another name.
package samefile

import "os"

// Among returns the first of the paths that leads to the same regular file as
// path does, by whatever links, or "".
func Among(path string, paths ...string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	for _, candidate := range paths {
		if other, err := os.Stat(candidate); err == nil && os.SameFile(info, other) {
			return candidate
		}
	}
	return ""
}
