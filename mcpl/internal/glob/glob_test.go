package glob

import "testing"

func TestStarIsAnyRunOfCharacters(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"a", "a", true}, {"a", "ab", false}, {"", "a", false}, {"*", "", true}, {"a*", "a/b.c", true}, {"*a", "ab", false},
		{"a*a", "a", false}, {"a*b*c", "a-c-b-c", true}, {"a*b*b", "ab", false}, {"a?[b]", "a?[b]", true},
	} {
		if got := Match(c.pattern, c.name); got != c.want {
			t.Errorf("Match(%q, %q) = %v", c.pattern, c.name, got)
		}
	}
}

func TestDisabledWinsAndNoEnabledMeansAll(t *testing.T) {
	f := Filter{Enabled: []string{"a*"}, Disabled: []string{"ab"}}
	if !f.Allows("aa") || f.Allows("ab") || f.Allows("b") || !(Filter{}).Allows("b") {
		t.Error("the filter lets the wrong names through")
	}
}
