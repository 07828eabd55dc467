package host

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheProgramsFileCanRestoreAreGivenUp(t *testing.T) {
	entry := func(header, anonymous, swap string) string {
		return header + "\nRss:     64 kB\nAnonymous:     " + anonymous + " kB\nSwap:     " + swap + " kB\nVmFlags: rd\n"
	}
	smaps := entry("1000-2000 r-xp 00000000 fe:00 7    /my bin/ganglion", "0", "0") +
		entry("2000-3000 r--p 00001000 fe:00 7    /my bin/ganglion", "4", "0") +
		entry("3000-4000 r--p 00002000 fe:00 7    /my bin/ganglion", "0", "4") +
		entry("4000-5000 rw-p 00003000 fe:00 7    /my bin/ganglion", "0", "0") +
		entry("5000-6000 r-xp 00000000 00:00 0 ", "0", "0") +
		entry("6000-7000 r-xp 00000000 fe:00 8    /lib/libc.so.6", "0", "0")
	if got := unchangedMappings(smaps, "/my bin/ganglion"); !slices.Equal(got, []mapping{{0x1000, 0x2000}}) {
		t.Errorf("got %x", got)
	}
	if got := unchangedMappings(smaps, ""); got != nil {
		t.Errorf("with no file, got %x", got)
	}
}
