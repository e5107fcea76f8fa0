package outdir

import (
	"os"
	"path/filepath"
)

// Trial is a scratch folder for trying the program out before the output folder
// is opened. It lies inside that folder, so a killed driver leaves nothing
// elsewhere, and the next one removes it.
type Trial struct {
	Path string   // empty if it could not be made; opening the folder says why
	made []string // the folders above it that did not exist, innermost first
}

// NewTrial makes the scratch folder. It needs only o.Path and o.ID.
func NewTrial(o Options) (t Trial) {
	path, err := o.instance()
	if err != nil {
		return t
	}
	if path, err = filepath.Abs(filepath.Join(path, scratchDir)); err != nil {
		return t
	}
	for dir := path; !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		t.made = append(t.made, dir)
	}
	if os.MkdirAll(path, 0o777) == nil {
		t.Path, _ = os.MkdirTemp(path, "trial-")
	}
	return t
}

// Undo removes all that NewTrial made, for a campaign that does not start.
// Opening the output folder removes the scratch folder by itself.
func (t Trial) Undo() {
	_ = os.RemoveAll(t.Path)
	for _, dir := range t.made {
		_ = os.Remove(dir) // fails if another instance has moved in
	}
}
