package confine

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filter cannot see a path, so the calls that change a file's attributes succeed and do
// nothing, wherever the file is. To fail them would stop a program that sets its output's mode.
var ignored = []uint32{
	unix.SYS_CHMOD, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_CHOWN, unix.SYS_FCHOWN, unix.SYS_LCHOWN, unix.SYS_FCHOWNAT,
	unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT, unix.SYS_UTIMENSAT, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
	unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR,
}

// io_uring would do all these things unseen.
var refused = []uint32{unix.SYS_CONNECT, unix.SYS_LISTEN, unix.SYS_IO_URING_SETUP}

func filterCalls() error {
	const (
		number, architecture, arguments = 0, 4, 16 // offsets in struct seccomp_data
		firstX32                        = 1 << 30
		setExtendedFlags                = 0x401c5820 // FS_IOC_FSSETXATTR
	)
	type code = []unix.SockFilter
	load := func(offset uint32) code { return code{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}} }
	answer := func(action uint32) code { return code{{Code: unix.BPF_RET, K: action}} }
	when := func(test uint16, value uint32, then ...code) code {
		body := slices.Concat(then...)
		return append(code{{Code: unix.BPF_JMP | test, K: value, Jf: uint8(len(body))}}, body...)
	}
	const is, atLeast = unix.BPF_JEQ, unix.BPF_JGE
	pass, ignore, refuse := answer(unix.SECCOMP_RET_ALLOW), answer(unix.SECCOMP_RET_ERRNO), answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EACCES))

	native := slices.Concat(load(number), when(atLeast, firstX32, refuse))
	for _, call := range ignored {
		native = append(native, when(is, call, ignore)...)
	}
	for _, call := range refused {
		native = append(native, when(is, call, refuse)...)
	}
	program := slices.Concat(load(architecture), when(is, unix.AUDIT_ARCH_X86_64, native,
		when(is, unix.SYS_IOCTL, load(arguments+8), when(is, unix.FS_IOC_SETFLAGS, ignore), when(is, setExtendedFlags, ignore), pass),
		// Servers list the machine's interfaces through netlink.
		when(is, unix.SYS_SOCKET, load(arguments), when(is, unix.AF_UNIX, pass),
			when(is, unix.AF_NETLINK, load(arguments+16), when(is, unix.NETLINK_ROUTE, pass)), refuse),
		pass), refuse)
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return fmt.Errorf("the kernel refuses a seccomp filter: %w", errno)
	}
	return nil
}
