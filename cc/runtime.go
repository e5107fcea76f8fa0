package cc

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"fgo/rt"
)

// runtimeObjects returns an object file for each part of the runtime.
func (s *session) runtimeObjects(parts []rt.Part) ([]string, error) {
	flags := slices.Concat(rt.CompileFlags(), s.opts.platform, []string{"-fdebug-compilation-dir=.", "-c", "-x", "c"})
	if s.opts.largeData { // its code could not reach across the program's .bss
		flags = append(flags, "-fno-zero-initialized-in-bss")
	}
	var objects []string
	for _, part := range parts {
		source := rt.Source(part)
		if part == rt.Harness || part == rt.Driver {
			source = append(besideDefinition(), source...)
		}
		object, err := s.cached("rt-%x.o", source, flags)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// runtimeArchive returns an archive of the parts that only some programs need.
func (s *session) runtimeArchive(parts ...rt.Part) (string, error) {
	objects, err := s.runtimeObjects(parts)
	if err != nil {
		return "", err
	}
	archive, err := makeArchive(objects)
	if err != nil {
		return "", err
	}
	return s.cachedFile("rt-%.16x.a", archive)
}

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

// cached compiles source unless an earlier command has.
func (s *session) cached(nameFormat string, source []byte, flags []string) (string, error) {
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

// compileObject compiles source, without probes, into the session's folder.
func (s *session) compileObject(name string, source []byte, flags []string) (string, error) {
	dir, err := s.temp()
	if err != nil {
		return "", err
	}
	object := filepath.Join(dir, name)
	input, err := newMemoryFile(source)
	if err != nil {
		return "", err
	}
	defer input.close()
	said, err := capture(process{
		argv:  slices.Concat([]string{s.clang.path}, flags, []string{"-w", "-", "-o", object}),
		env:   withoutVariables(s.clang.environ(), "CPATH", "CCC_OVERRIDE_OPTIONS"),
		stdin: input.File,
	}, s.run)
	if err != nil {
		return "", fmt.Errorf("%s cannot compile fgo's runtime (%v); are the C library's headers installed?\n%s", s.clang.path, err, strings.TrimSpace(said))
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
