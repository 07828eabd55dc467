package pgstore

import (
	"errors"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

func TestAnyBytesAreStoredAsTextThatPostgresTakes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := string(rapid.SliceOf(rapid.SampledFrom([]byte("\x00\x01\x02a\xc3\xa9\xef\xbf\xbd\xff"))).Draw(t, "text"))
		stored := appendText(nil, original)
		if !utf8.Valid(stored) || slices.Contains(stored, 0) || decodeText(stored) != original {
			t.Fatalf("it is stored as %q, and comes back as %q", stored, decodeText(stored))
		}
	})
}

func TestTranslationLeavesLiteralsAloneAndDropsUnusedArguments(t *testing.T) {
	got := translate(`UPDATE t SET a = iif(live = 1, max(?3, b), 'iif(?, live = 1)') -- why? no one's sure` + "\nWHERE id = ?")
	want := "UPDATE t SET a = CASE WHEN live = '1' THEN  int8larger($1, b) ELSE  'iif(?, live = 1)' END \nWHERE id = $2"
	if got.sql != want || !slices.Equal(got.params, []int{2, 3}) {
		t.Fatalf("got %q with the arguments %v", got.sql, got.params)
	}
}

func TestIdleReaderLetsItsConnectionGoAndMakesAnother(t *testing.T) {
	url := pgtest.URL(t)
	defer func(usual time.Duration) { maxIdle = usual }(maxIdle)
	maxIdle = time.Millisecond
	proxy := pgtest.NewProxy(t, url)
	reader, err := store.ReadOn(t.Context(), New(Options{Config: pgtest.Config(t, proxy.URL), Schema: "absent"}).Reader())
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	for deadline := time.Now().Add(30 * time.Second); proxy.Connections() > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the connection is still open")
		}
	}
	if _, err := reader.Policies(t.Context()); !errors.Is(err, store.ErrEmpty) {
		t.Fatal(err)
	}
}
