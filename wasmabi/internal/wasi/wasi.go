// Package wasi is the wasi_snapshot_preview1 that guests get: enough for a language's runtime to start, and nothing
// that reaches the machine. There are no files, sockets, arguments or variables, and a sleep returns at once.
package wasi

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/meter"
)

// Module is the name under which guests import these functions.
const Module = "wasi_snapshot_preview1"

// A System is what one instance sees of the world.
type System struct {
	NowMS  int64 // the wall clock
	Random io.Reader
	Output io.Writer             // stdout and stderr
	Touch  func(bytes int) error // is told of work that grows with an argument, and may end the call

	elapsed uint64 // the monotonic clock, which moves only when it is read or slept on
}

// A Func is one function of the interface. An error ends the guest's call.
type Func func(s *System, memory []byte, args []uint64) (Errno, error)

// An Errno is a function's result.
type Errno uint32

const (
	success      Errno = 0
	badFile      Errno = 8
	badAddress   Errno = 21
	invalid      Errno = 28
	notSupported Errno = 58
)

// signatures holds each function's parameters, with i for an i32 and I for an i64.
var signatures = map[string]string{
	"args_get": "ii", "args_sizes_get": "ii", "environ_get": "ii", "environ_sizes_get": "ii",
	"clock_res_get": "ii", "clock_time_get": "iIi", "poll_oneoff": "iiii", "random_get": "ii",
	"proc_exit": "i", "proc_raise": "i", "sched_yield": "",
	"fd_advise": "iIIi", "fd_allocate": "iII", "fd_close": "i", "fd_datasync": "i", "fd_fdstat_get": "ii",
	"fd_fdstat_set_flags": "ii", "fd_fdstat_set_rights": "iII", "fd_filestat_get": "ii", "fd_filestat_set_size": "iI",
	"fd_filestat_set_times": "iIIi", "fd_pread": "iiiIi", "fd_prestat_get": "ii", "fd_prestat_dir_name": "iii",
	"fd_pwrite": "iiiIi", "fd_read": "iiii", "fd_readdir": "iiiIi", "fd_renumber": "ii", "fd_seek": "iIii",
	"fd_sync": "i", "fd_tell": "ii", "fd_write": "iiii",
	"path_create_directory": "iii", "path_filestat_get": "iiiii", "path_filestat_set_times": "iiiiIIi",
	"path_link": "iiiiiii", "path_open": "iiiiiIIii", "path_readlink": "iiiiii", "path_remove_directory": "iii",
	"path_rename": "iiiiii", "path_symlink": "iiiii", "path_unlink_file": "iii",
	"sock_accept": "iii", "sock_recv": "iiiiii", "sock_send": "iiiii", "sock_shutdown": "ii",
}

// Lookup returns the function of the given name and its type, or nil.
func Lookup(name string) (Func, meter.Signature) {
	params, ok := signatures[name]
	if !ok {
		return nil, meter.Signature{}
	}
	signature := meter.Signature{
		Params:  strings.NewReplacer("i", meter.I32, "I", meter.I64).Replace(params),
		Results: meter.I32,
	}
	switch name {
	case "args_get", "environ_get", "sched_yield":
		return always(success), signature
	case "args_sizes_get", "environ_sizes_get":
		return noStrings, signature
	case "clock_res_get":
		return clockResolution, signature
	case "clock_time_get":
		return clockTime, signature
	case "poll_oneoff":
		return poll, signature
	case "random_get":
		return random, signature
	case "fd_write":
		return write, signature
	case "fd_fdstat_get":
		return describe, signature
	case "proc_raise":
		return always(notSupported), signature
	case "proc_exit":
		return exit, meter.Signature{Params: meter.I32}
	}
	return always(badFile), signature // all the rest take a descriptor, and there is none
}

// span returns size bytes of memory at a 32-bit address, or false if they are not all there.
func span(memory []byte, address, size uint64) ([]byte, bool) {
	address = uint64(uint32(address))
	if address+size > uint64(len(memory)) {
		return nil, false
	}
	return memory[address : address+size], true
}

// store writes the low size bytes of value.
func store(memory []byte, address, size, value uint64) Errno {
	dst, ok := span(memory, address, size)
	if !ok {
		return badAddress
	}
	var scratch [8]byte
	binary.LittleEndian.PutUint64(scratch[:], value)
	copy(dst, scratch[:])
	return success
}

func always(errno Errno) Func {
	return func(*System, []byte, []uint64) (Errno, error) { return errno, nil }
}

func exit(_ *System, _ []byte, args []uint64) (Errno, error) {
	return success, fmt.Errorf("it exited with status %d", uint32(args[0]))
}

func noStrings(_ *System, memory []byte, args []uint64) (Errno, error) {
	return max(store(memory, args[0], 4, 0), store(memory, args[1], 4, 0)), nil
}

const (
	clockWall = 0
	tick      = 1000 // nanoseconds
)

func clockResolution(_ *System, memory []byte, args []uint64) (Errno, error) {
	return store(memory, args[1], 8, tick), nil
}

func clockTime(s *System, memory []byte, args []uint64) (Errno, error) {
	if uint32(args[0]) == clockWall {
		return store(memory, args[2], 8, uint64(s.NowMS)*1e6), nil
	}
	s.advance(tick)
	return store(memory, args[2], 8, s.elapsed), nil
}

func (s *System) advance(nanoseconds uint64) {
	const end = 1 << 62 // far enough from overflow for a guest to add to it
	s.elapsed = min(s.elapsed+min(nanoseconds, end), end)
}

// poll reports every subscription as ready, and moves the monotonic clock past the shortest sleep.
func poll(s *System, memory []byte, args []uint64) (Errno, error) {
	const subscriptionSize, eventSize, onClock, absolute = 48, 32, 0, 1
	n := uint64(uint32(args[2]))
	in, inOK := span(memory, args[0], n*subscriptionSize)
	out, outOK := span(memory, args[1], n*eventSize)
	switch {
	case n == 0:
		return invalid, nil
	case !inOK || !outOK:
		return badAddress, nil
	}
	if err := s.Touch(len(in)); err != nil {
		return success, err
	}
	var shortest uint64
	for ; len(in) > 0; in, out = in[subscriptionSize:], out[eventSize:] {
		var event [eventSize]byte
		copy(event[:8], in)
		if event[10] = in[8]; in[8] != onClock {
			event[8] = byte(badFile)
		} else if sleep := binary.LittleEndian.Uint64(in[24:]); in[40]&absolute == 0 && (shortest == 0 || sleep < shortest) {
			shortest = sleep
		}
		copy(out, event[:])
	}
	s.advance(shortest)
	return store(memory, args[3], 4, n), nil
}

func random(s *System, memory []byte, args []uint64) (Errno, error) {
	dst, ok := span(memory, args[0], uint64(uint32(args[1])))
	if !ok {
		return badAddress, nil
	}
	if err := s.Touch(len(dst)); err != nil {
		return success, err
	}
	_, err := io.ReadFull(s.Random, dst)
	return success, err
}

func isOutput(fd uint64) bool { return uint32(fd) == 1 || uint32(fd) == 2 }

func write(s *System, memory []byte, args []uint64) (Errno, error) {
	if !isOutput(args[0]) {
		return badFile, nil
	}
	vectors, ok := span(memory, args[1], uint64(uint32(args[2]))*8)
	if !ok {
		return badAddress, nil
	}
	var total uint64
	for ; len(vectors) > 0; vectors = vectors[8:] {
		address, size := binary.LittleEndian.Uint32(vectors), binary.LittleEndian.Uint32(vectors[4:])
		text, ok := span(memory, uint64(address), uint64(size))
		if !ok {
			return badAddress, nil
		}
		if err := s.Touch(len(text) + 8); err != nil {
			return success, err
		}
		if _, err := s.Output.Write(text); err != nil {
			return success, err
		}
		total += uint64(size)
	}
	return store(memory, args[3], 4, total), nil
}

func describe(_ *System, memory []byte, args []uint64) (Errno, error) {
	const characterDevice, mayWrite = 2, 1 << 6
	if !isOutput(args[0]) {
		return badFile, nil
	}
	dst, ok := span(memory, args[1], 24)
	if !ok {
		return badAddress, nil
	}
	clear(dst)
	dst[0], dst[8] = characterDevice, mayWrite
	return success, nil
}
