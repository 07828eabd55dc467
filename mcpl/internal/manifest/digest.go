package manifest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"
)

// The inputs that have no digest.
var (
	ErrNotObject  = errors.New("the manifest is not a JSON object")
	ErrIdentifier = errors.New("an identifier is empty, or has a character outside [A-Za-z0-9._:*-]")
)

// maxMembers bounds the work of canonicalisation, which is quadratic in the members of an object.
const maxMembers = 1000

var identifier = regexp.MustCompile(`^[A-Za-z0-9._:*-]+$`)

// Places within a feature set. In a path, * is every member of an object and [] every element of an array.
var (
	setPlaces  = []string{"uses", "tagOntology.coreTags", "tagOntology.tags.*.implies"}
	namePlaces = []string{"tagOntology.tags", "tagOntology.keyed"}
	wordPlaces = []string{
		"tagOntology.tags.*.facet", "tagOntology.keyed.*.values.[]", "tagOntology.suggestedTreatment.[].tagsAny.[]",
		"tagOntology.suggestedTreatment.[].tagsAll.[]", "tagOntology.suggestedTreatment.[].tagsNone.[]",
	}
)

// Digest returns the revision that a manifest ought to carry.
func Digest(manifest []byte) (string, error) {
	canonical, err := Canonical(manifest)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(canonical)
	return "sha256:" + base64.RawURLEncoding.EncodeToString(sum[:]), nil
}

// Canonical returns the bytes that [Digest] hashes: the manifest without its revision, with its sets in order, as
// RFC 8785 writes it. Whatever has an unexpected shape is left as it is.
func Canonical(manifest []byte) ([]byte, error) {
	var root map[string]any // servers may add members of any shape, and all are hashed
	if err := json.Unmarshal(manifest, &root); err != nil || root == nil {
		return nil, ErrNotObject
	}
	if widest(root) > maxMembers {
		return nil, fmt.Errorf("an object has more than %d members", maxMembers)
	}
	delete(root, "revision")
	var n normaliser
	for name, member := range root {
		if name != "version" && name != "featureSets" {
			n.check(name)
			n.checkCapabilities(member)
		}
	}
	n.checkNames(root["featureSets"])
	visit(root["featureSets"], "*", n.featureSet)
	if n.err != nil {
		return nil, n.err
	}
	encoded, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	return jcs.Transform(encoded)
}

func widest(node any) (members int) {
	if object, ok := node.(map[string]any); ok {
		members = len(object)
	}
	for _, step := range []string{"*", "[]"} {
		visit(node, step, func(child any) any {
			members = max(members, widest(child))
			return child
		})
	}
	return members
}

// A normaliser sorts sets and remembers a bad identifier. Its visitors return the value to keep.
type normaliser struct{ err error }

func (n *normaliser) check(word string) {
	if !identifier.MatchString(word) {
		n.err = fmt.Errorf("%w: %.80q", ErrIdentifier, word)
	}
}

func (n *normaliser) featureSet(set any) any {
	for _, path := range setPlaces {
		visit(set, path, n.sortSet)
	}
	for _, path := range namePlaces {
		visit(set, path, n.checkNames)
	}
	for _, path := range wordPlaces {
		visit(set, path, n.checkWord)
	}
	return set
}

func (n *normaliser) checkWord(value any) any {
	if word, ok := value.(string); ok {
		n.check(word)
	}
	return value
}

func (n *normaliser) checkNames(value any) any {
	object, _ := value.(map[string]any)
	for name := range object {
		n.check(name)
	}
	return value
}

func (n *normaliser) checkCapabilities(value any) any {
	return visit(n.checkNames(value), "*", n.checkCapabilities)
}

func (n *normaliser) sortSet(value any) any {
	array, ok := value.([]any)
	words := make([]string, len(array))
	for i := 0; ok && i < len(array); i++ {
		words[i], ok = array[i].(string)
	}
	if !ok {
		return value
	}
	for _, word := range words {
		n.check(word)
	}
	return sortedSet(words)
}

// sortedSet orders words by their UTF-8 bytes, and drops repeats.
func sortedSet(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}

// visit replaces each value at a path beneath node with what f makes of it, and returns node.
func visit(node any, path string, f func(any) any) any {
	if path == "" {
		return f(node)
	}
	step, rest, _ := strings.Cut(path, ".")
	switch node := node.(type) {
	case []any:
		for i := 0; step == "[]" && i < len(node); i++ {
			node[i] = visit(node[i], rest, f)
		}
	case map[string]any:
		for name, member := range node {
			if step == "*" || step == name && step != "[]" {
				node[name] = visit(member, rest, f)
			}
		}
	}
	return node
}
