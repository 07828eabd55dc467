package manifest

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"testing"
)

// TestPublishedVectors runs the file conformance/manifest-digest-vectors.json of MCPL's own repository.
func TestPublishedVectors(t *testing.T) {
	path := os.Getenv("MCPL_DIGEST_VECTORS")
	if path == "" {
		t.Skip("MCPL_DIGEST_VECTORS does not name the file")
	}
	var file struct {
		Vectors []struct {
			Name, CanonicalJSON, Digest, ExpectError, SameDigestAs, DifferentDigestFrom string
			Input                                                                       json.RawMessage
		}
		SortVectors []struct {
			Name          string
			Input, Sorted []string
		}
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil || len(file.Vectors) == 0 || len(file.SortVectors) == 0 {
		t.Fatalf("%s holds no vectors: %v", path, err)
	}

	refusals := map[string]error{"identifier_charset": ErrIdentifier, "manifest_not_object": ErrNotObject}
	digests := map[string]string{}
	for _, v := range file.Vectors {
		digests[v.Name], _ = Digest(v.Input)
	}
	for _, v := range file.Vectors {
		t.Run(v.Name, func(t *testing.T) {
			canonical, err := Canonical(v.Input)
			if !errors.Is(err, refusals[v.ExpectError]) || string(canonical) != v.CanonicalJSON || digests[v.Name] != v.Digest {
				t.Errorf("got  %s %s %v\nwant %s %s %s", canonical, digests[v.Name], err, v.CanonicalJSON, v.Digest, v.ExpectError)
			}
			if v.SameDigestAs != "" && digests[v.SameDigestAs] != digests[v.Name] {
				t.Errorf("its digest is not that of %s", v.SameDigestAs)
			}
			if v.DifferentDigestFrom != "" && digests[v.DifferentDigestFrom] == digests[v.Name] {
				t.Errorf("its digest is that of %s", v.DifferentDigestFrom)
			}
		})
	}
	for _, v := range file.SortVectors {
		t.Run(v.Name, func(t *testing.T) {
			if got := sortedSet(v.Input); !slices.Equal(got, v.Sorted) {
				t.Errorf("got %q, want %q", got, v.Sorted)
			}
		})
	}
}
