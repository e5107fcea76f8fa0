// Package confine limits what a thread, and every process that it then starts, may do.
// Landlock guards files, programs and signals. A seccomp filter covers what Landlock
// leaves out on some or all kernels: the network, and the attributes of files.
package confine

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock's ABI that bring something which is used here.
const (
	abiTruncate = 3 // Linux 6.2; before it, any file can be emptied
	abiScopes   = 6
	abiUnix     = 9
)

const (
	fileWrites   = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	folderWrites = fileWrites | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK
	handled = folderWrites | unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

func version() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(abi), judge(int(abi), errno)
}

func judge(abi int, errno unix.Errno) error {
	switch {
	case errno == unix.EOPNOTSUPP:
		return errors.New("the kernel's Landlock is switched off (add landlock to lsm= on its command line)")
	case errno != 0:
		return fmt.Errorf("the kernel has no Landlock, or a container's filter hides it (%w)", errno)
	case abi < abiTruncate:
		return fmt.Errorf("the kernel's Landlock, of ABI %d, cannot keep a file from being emptied (Linux 6.2 can)", abi)
	}
	return nil
}

// Check tries confinement out. It says what this kernel leaves open and a newer one would not.
func Check() (open string, err error) {
	Apart(func() { err = Thread(nil, nil) })
	abi, _ := version()
	return leftOpen(abi), err
}

func leftOpen(abi int) string {
	switch {
	case abi < abiScopes:
		return "signals to other processes, and datagrams to Unix sockets"
	case abi < abiUnix:
		return "datagrams to Unix sockets that have a path"
	}
	return ""
}

// Apart runs a function on a thread that ends with it.
func Apart(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		f()
	}()
	<-done
}

// Thread confines the calling thread for good, so its goroutine must never unlock it.
// It may then write only at or below some paths, and execute only some files.
func Thread(writable, executable []string) error {
	abi, err := version()
	if err != nil {
		return err
	}
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: handled}
	if abi >= abiScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if abi >= abiUnix {
		attributes.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	rules, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return fmt.Errorf("the kernel refuses Landlock's rules: %w", errno)
	}
	defer unix.Close(int(rules)) //nolint:errcheck // nothing was written
	for _, path := range writable {
		err = errors.Join(err, allow(rules, path, folderWrites))
	}
	for _, path := range executable {
		err = errors.Join(err, allow(rules, path, unix.LANDLOCK_ACCESS_FS_EXECUTE))
	}
	if err := errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, rules, 0, 0); errno != 0 {
		return fmt.Errorf("the kernel refuses to apply Landlock's rules: %w", errno)
	}
	return filterCalls()
}

func allow(rules uintptr, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	var file unix.Stat_t
	if unix.Fstat(fd, &file) == nil && file.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileWrites | unix.LANDLOCK_ACCESS_FS_EXECUTE
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, rules, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return fmt.Errorf("%s: %w", path, errno)
	}
	return nil
}
