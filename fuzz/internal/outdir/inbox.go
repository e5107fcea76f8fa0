package outdir

import (
	"os"
	"path/filepath"
	"time"
)

const inboxDir = "inbox"

// Inbox is the folder in which people and programs leave inputs for a running campaign.
// Its files stay theirs: none is changed or removed.
type Inbox struct {
	path  string
	taken map[string]stamp
}

// A stamp tells a file from what it was before it was written to, or replaced.
type stamp struct {
	size     int64
	modified time.Time
}

// Inbox returns the instance's inbox, with none of its files taken.
func (d *Dir) Inbox() *Inbox { return &Inbox{d.abs(inboxDir), map[string]stamp{}} }

// Fresh names the files that have not been taken as they now are. It passes over hidden and
// empty ones, which may be on their way.
func (in *Inbox) Fresh() (names []string) {
	all, _ := visibleNames(in.path) // the user may have removed the folder
	for _, name := range all {
		if now := in.stamp(name); now.size > 0 && now != in.taken[name] {
			names = append(names, name)
		}
	}
	return names
}

func (in *Inbox) stamp(name string) stamp {
	info, err := os.Stat(filepath.Join(in.path, name))
	if err != nil || !info.Mode().IsRegular() {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime()}
}

// Take reads up to limit bytes of a file, and reports whether it has more.
func (in *Inbox) Take(name string, limit int) (data []byte, cut bool, err error) {
	in.taken[name] = in.stamp(name)
	data, _, err = readRegular(filepath.Join(in.path, name), limit)
	return data, in.taken[name].size > int64(limit), err
}
