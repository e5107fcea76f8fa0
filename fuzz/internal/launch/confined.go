package launch

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"fgo/internal/confine"
)

var portPattern = regexp.MustCompile(`^(tcp|udp|(tcp:|udp:)?[1-9][0-9]{0,4})?$`)

// Settle decides whether the program is confined, which Socket and VaryOptions imply unless
// noConfine is set. It refuses these flags and their companions where they cannot work.
func (s *Spec) Settle(noConfine bool) error {
	s.Confined = (s.Confined || s.Socket || s.VaryOptions) && !noConfine
	if s.Port != "" && !s.Socket {
		return errors.New("--port says where the client of --socket goes; give both")
	} else if !portPattern.MatchString(s.Port) {
		return fmt.Errorf("--port takes tcp, udp, a number, or both as in udp:53, not %q", s.Port)
	}
	if s.Socket && s.VaryOptions {
		return errors.New("a server reads its options once, before its first client, so --socket and --vary-options exclude each other; leave out one")
	}
	if !s.Confined && len(s.Writable) > 0 {
		return errors.New("--writable makes an exception to --confine; give both")
	} else if !s.Confined {
		return nil
	}
	for _, path := range s.Writable {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("--writable: %w; make it first, or name its folder", err)
		}
	}
	if _, err := confine.Check(); err != nil {
		return fmt.Errorf("cannot confine the program: %w; to run it with all your rights, give --no-confine in place of --confine", err)
	}
	return nil
}

// Confine confines the calling thread for good, if the Spec asks for that. The program that
// it then starts may write to the given paths and to the user's.
func (s Spec) Confine(scratch ...string) error {
	if !s.Confined {
		return nil
	}
	if err := confine.Thread(slices.Concat(scratch, s.Writable, []string{os.DevNull}), append(LoaderOf(s.Path), s.Path)); err != nil {
		return fmt.Errorf("cannot confine it: %w", err)
	}
	return nil
}

// LoaderOf returns a program's dynamic loader, if it has one. The kernel executes that too.
func LoaderOf(path string) []string {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(segment.Open())
			return []string{strings.TrimRight(string(name), "\x00")}
		}
	}
	return nil
}
