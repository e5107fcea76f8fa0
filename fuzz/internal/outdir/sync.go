package outdir

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"slices"
	"time"
)

// settleTime is how long a peer's newest entry may stay empty before it is
// passed over. AFL creates a file first and fills it afterwards.
const settleTime = 10 * time.Second

// Sync calls visit for each entry that a peer has queued since the last call,
// also across a resume. The origin has Peer and Sources set. Entries that are
// empty, longer than maxSize or imported from this instance are passed over. An
// error from visit ends the call, and that entry is offered again by the next.
// Without -M or -S there are no peers.
func (d *Dir) Sync(maxSize int, visit func(data []byte, origin Origin) error) error {
	d.syncMu.Lock()
	defer d.syncMu.Unlock()
	for _, peer := range d.peers() {
		cursor := syncedDir + "/" + peer
		from := readCursor(d.abs(cursor))
		next, err := d.syncPeer(peer, from, maxSize, visit)
		if next != from {
			if err := d.Flush(); err != nil { // the imports come before the note that they were made
				return err
			}
			err = cmp.Or(err, d.write(cursor, binary.LittleEndian.AppendUint32(nil, uint32(next)), cached))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// syncPeer offers a peer's entries from id next on, and returns the id to go on from.
func (d *Dir) syncPeer(peer string, next, maxSize int, visit func([]byte, Origin) error) (int, error) {
	queue := filepath.Join(filepath.Dir(d.path), peer, queueDir)
	entries, _, err := listEntries(queue)
	if err != nil || len(entries) == 0 {
		return next, nil // the peer is starting or has gone, which is no fault of this campaign
	}
	last := entries[len(entries)-1].ID
	if last+1 < next {
		next = 0 // the peer has started afresh
	}
	for _, e := range entries {
		if e.ID < next {
			continue
		}
		if e.Origin.Peer != d.options.ID {
			data, info, err := readRegular(filepath.Join(queue, e.Path), maxSize)
			if err == nil && len(data) == 0 && e.ID == last && time.Since(info.ModTime()) < settleTime {
				break
			}
			if err == nil && len(data) > 0 && info.Size() <= int64(maxSize) {
				if err := visit(data, Origin{Peer: peer, Sources: []int{e.ID}}); err != nil {
					return next, err
				}
			}
		}
		next = e.ID + 1
	}
	return next, nil
}

func (d *Dir) peers() []string {
	if d.options.ID == "" {
		return nil
	}
	parent := filepath.Dir(d.path)
	names, _ := visibleNames(parent)
	return slices.DeleteFunc(names, func(name string) bool {
		return name == d.options.ID || !exists(filepath.Join(parent, name, queueDir))
	})
}

// readCursor returns the next id to read from a peer, as AFL stores it.
func readCursor(path string) int {
	data, _, err := readRegular(path, 4)
	if err != nil || len(data) < 4 {
		return 0
	}
	return int(binary.LittleEndian.Uint32(data))
}

// listEntries returns a folder's entries by id, each with its name as its Path,
// and the names of its other visible files.
func listEntries(dir string) (entries []Entry, others []string, err error) {
	names, err := visibleNames(dir)
	for _, name := range names {
		if e, ok := parseName(name); ok {
			e.Path = name
			entries = append(entries, e)
		} else {
			others = append(others, name)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	return entries, others, err
}
