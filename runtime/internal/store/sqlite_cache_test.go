package store_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

func TestWritersChannelsAreBoundedInBytesAndGoWhenItIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, inDir(t.TempDir()))
		for i := range 40 {
			r.admit(event(fmt.Sprint(i, strings.Repeat("c", 100_000)), "hello"))
		}
		if kept := store.CachedChannelBytes(r.Store); kept == 0 || kept > 2_300_000 {
			t.Errorf("the writer keeps %d bytes of names", kept)
		}
		time.Sleep(3 * time.Minute)
		shows(t, store.CachedChannelBytes(r.Store), "0")
	})
}
