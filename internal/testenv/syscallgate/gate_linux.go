// Package syscallgate starts a program whose chosen system calls must pass a function of the caller's, which can
// watch, delay or fail them. Other calls run at full speed. It uses seccomp_unotify(2), of Linux 5.19 and later.
package syscallgate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrUnsupported means that this kernel or container allows no gate.
var ErrUnsupported = errors.New("seccomp cannot hand system calls to another process here")

// A Call is a system call that waits at the gate.
type Call struct {
	Thread int // /proc/THREAD/fd has its files
	Number int
	Args   [6]uint64
}

// A Gate holds the system calls with these numbers.
type Gate struct {
	Numbers []int
	// Decide returns 0 to let a call go ahead, or else the error that the program gets in its place. It runs on a
	// goroutine of its own for each call, and may block.
	Decide func(Call) syscall.Errno
}

// Start starts cmd behind the gate. Call release once the program has ended.
func (g Gate) Start(cmd *exec.Cmd) (release func(), err error) {
	var listener *os.File
	started := make(chan struct{})
	go func() {
		// The filter stays on this thread, and the program inherits it. So the thread is never used again. It must not
		// end either, which would kill any process that it once started with a parent-death signal.
		runtime.LockOSThread()
		if listener, err = g.filterThread(); err == nil {
			go g.serve(listener)
			if err = cmd.Start(); err != nil {
				_ = listener.Close()
			}
		}
		close(started)
		select {}
	}()
	<-started
	return func() { _ = listener.Close() }, err
}

// filterThread returns the file from which the held calls are read.
func (g Gate) filterThread() (*os.File, error) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for _, number := range g.Numbers {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(number), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	// Without SPEC_ALLOW, older kernels slow all of a filtered program's code to guard against speculative execution.
	// Without WAIT_KILLABLE_RECV, a signal makes the program begin a held call again, and miss the answer to the first.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return nil, fmt.Errorf("%w: %w", ErrUnsupported, errno)
	}
	err := unix.SetNonblock(int(fd), true) // so that Go's poller watches it
	return os.NewFile(fd, "seccomp"), err
}

// These are struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id        uint64
		thread, _ uint32
		number, _ int32
		_         uint64
		args      [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

func (g Gate) serve(listener *os.File) {
	conn, _ := listener.SyscallConn()
	_ = conn.Read(func(fd uintptr) (done bool) {
		for hasCall(fd) {
			var held notification
			if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&held))); errno == 0 {
				go g.answer(conn, held)
			}
		}
		return false
	})
}

// hasCall is needed because receiving blocks even on a non-blocking file.
func hasCall(fd uintptr) bool {
	for {
		state := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(state, 0); !errors.Is(err, unix.EINTR) && state[0].Revents&unix.POLLERR == 0 {
			return state[0].Revents&unix.POLLIN != 0
		}
	}
}

func (g Gate) answer(conn syscall.RawConn, held notification) {
	reply := response{id: held.id, errno: -int32(g.Decide(Call{int(held.thread), int(held.number), held.args}))}
	if reply.errno == 0 {
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_ = conn.Control(func(fd uintptr) {
		// Any other failure means that the program was killed.
		for errno := unix.EINTR; errno == unix.EINTR; {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&reply)))
		}
	})
}
