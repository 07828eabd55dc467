package manifest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestCanonicalFormSortsSetsAndMembersAndNothingElse(t *testing.T) {
	for input, want := range map[string]string{
		` { "version" : "0.5", "a" : false, "b": null } `: `{"a":false,"b":null,"version":"0.5"}`,
		`{"revision":"x","a":{"revision":"kept"}}`:        `{"a":{"revision":"kept"}}`,
		`{"n":[1.0,1e21,0.000001,1e-7,-0]}`:               `{"n":[1,1e+21,0.000001,1e-7,0]}`,
		`{"text":"\u00e9\u003c\/\u2028\u0007\n"}`:         "{\"text\":\"é</\u2028\\u0007\\n\"}",

		`{"featureSets":{"s":{"uses":["b","B","b","a.x","a"]}}}`: `{"featureSets":{"s":{"uses":["B","a","a.x","b"]}}}`,
		`{"featureSets":{"s":{"uses":["b","a",1,"é"]}}}`:         `{"featureSets":{"s":{"uses":["b","a",1,"é"]}}}`,
		`{"featureSets":{"s":{"uses":"b a"}}}`:                   `{"featureSets":{"s":{"uses":"b a"}}}`,
		`{"featureSets":[{"name":"s","uses":["b","a"]}]}`:        `{"featureSets":[{"name":"s","uses":["b","a"]}]}`,
		`{"featureSets":{"s":{"tagOntology":{"tags":{"t:a":{"implies":["z","y"]}},"keyed":{"k":{"values":["z","y"]}},"coreTags":["z","y"]}}}}`: `` +
			`{"featureSets":{"s":{"tagOntology":{"coreTags":["y","z"],"keyed":{"k":{"values":["z","y"]}},"tags":{"t:a":{"implies":["y","z"]}}}}}}`,
	} {
		if got, err := Canonical([]byte(input)); string(got) != want {
			t.Errorf("%s\ngives %s (%v)\nwant  %s", input, got, err, want)
		}
	}
}

func TestDigestIsTheUnpaddedURLSafeHash(t *testing.T) {
	// printf '{}' | openssl dgst -sha256 -binary | basenc --base64url
	if got, err := Digest([]byte(`{"revision":"old"}`)); got != "sha256:RBNvo1WzZ4oRRq0W9-hknpT7T8If536DEMBg9hyq_4o" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlyANonObjectOrABadIdentifierHasNoDigest(t *testing.T) {
	for input, want := range map[string]error{
		`[]`: ErrNotObject, `null`: ErrNotObject,
		`{"a":{"b c":true}}`:                                                       ErrIdentifier,
		`{"featureSets":{"ü":{}}}`:                                                 ErrIdentifier,
		`{"featureSets":{"s":{"uses":[""]}}}`:                                      ErrIdentifier,
		`{"featureSets":{"s":{"tagOntology":{"tags":{"a/b":{}}}}}}`:                ErrIdentifier,
		`{"featureSets":{"s":{"tagOntology":{"keyed":{"k":{"values":["a\n"]}}}}}}`: ErrIdentifier,
		`{"featureSets":{"s":{"description":"free text, ü"}}}`:                     nil,
	} {
		if _, err := Digest([]byte(input)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", input, err, want)
		}
	}
}

func TestVeryWideManifestIsUsedButNotHashed(t *testing.T) {
	var members strings.Builder
	for i := range maxMembers + 1 {
		fmt.Fprintf(&members, `"m%d":0,`, i)
	}
	m, err := Parse(gjson.Parse(`{"pushEvents":true,"extra":[{` + members.String() + `"last":0}]}`))
	if err != nil || m.Digest != "" || m.Capabilities == 0 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"version":"0.5","channels":{"publish":true},"featureSets":{"s":{"uses":["tools","pushEvents"],"tagOntology":{"coreTags":["b","a"]}}}}`)
	f.Add(`{"featureSets":[{"name":"s","uses":"x"},7],"n":1e300}`)
	f.Fuzz(func(t *testing.T, text string) {
		if !gjson.Valid(text) {
			return
		}
		_, _ = Parse(gjson.Parse(text))
		if once, err := Canonical([]byte(text)); err == nil {
			if twice, err := Canonical(once); string(twice) != string(once) {
				t.Errorf("%s is not canonical: it gives %s, %v", once, twice, err)
			}
		}
	})
}
