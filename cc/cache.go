package cc

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// cachedFile returns a file with these contents.
func (s *session) cachedFile(nameFormat string, contents []byte) (string, error) {
	name := fmt.Sprintf(nameFormat, sha256.Sum256(contents))
	return s.fromCache(name, func() (string, error) {
		dir, err := s.temp()
		if err != nil {
			return "", err
		}
		return filepath.Join(dir, name), os.WriteFile(filepath.Join(dir, name), contents, 0o644)
	})
}

// cachedObject compiles source unless an earlier command has.
func (s *session) cachedObject(nameFormat string, source []byte, flags []string) (string, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q %q\n%s", s.plan.version, s.plan.target, flags, source)
	name := fmt.Sprintf(nameFormat, hash.Sum(nil)[:16])
	return s.fromCache(name, func() (string, error) { return s.compileObject(name, source, flags) })
}

// fromCache returns the file of that name, which build makes if no earlier command has.
// Files are named by a hash of everything that went into them and published by renaming,
// so concurrent commands need no lock.
func (s *session) fromCache(name string, build func() (string, error)) (string, error) {
	dirs := cacheDirs()
	for _, dir := range dirs {
		// A crash of the machine can leave a renamed file empty.
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Size() > 0 && isOwnDir(dir) {
			return filepath.Join(dir, name), nil
		}
	}
	object, err := build()
	if err != nil {
		return "", err
	}
	for _, dir := range dirs {
		if s.publish(object, dir) == nil {
			break
		}
	}
	return object, nil
}

// cacheDirs lists the places for compiled runtimes, best first.
func cacheDirs() []string {
	var dirs []string
	if dir := os.Getenv("FGO_CACHE"); dir != "" {
		dirs = append(dirs, dir)
	} else if dir, err := os.UserCacheDir(); err == nil && unix.Access(filepath.Dir(dir), unix.F_OK) == nil {
		dirs = append(dirs, filepath.Join(dir, "fgo"))
	}
	return append(dirs, filepath.Join(os.TempDir(), "fgo-cache-"+strconv.Itoa(os.Geteuid())))
}

// isOwnDir reports whether no other user can have put objects into dir.
func isOwnDir(dir string) bool {
	link, linkErr := os.Lstat(dir)
	info, err := os.Stat(dir)
	if linkErr != nil || err != nil {
		return false
	}
	owned := func(info os.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
	return info.IsDir() && owned(link) && owned(info) && info.Mode()&0o002 == 0
}

// publish copies an object into a cache. A signal waits until it has finished.
func (s *session) publish(object, dir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := os.ReadFile(object)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if !isOwnDir(dir) {
		return os.ErrPermission
	}
	// The session's folder has a name that no other process uses.
	draft := filepath.Join(dir, filepath.Base(s.tempDir))
	if err = os.WriteFile(draft, data, 0o644); err == nil {
		err = os.Rename(draft, filepath.Join(dir, filepath.Base(object)))
	}
	if err != nil {
		_ = os.Remove(draft)
	}
	return err
}
