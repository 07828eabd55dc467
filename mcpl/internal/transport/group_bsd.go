//go:build unix && !linux

package transport

import "syscall"

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// hasLiveMember takes every member for a live one: here the system reaps orphans promptly.
func hasLiveMember(int) bool { return true }
