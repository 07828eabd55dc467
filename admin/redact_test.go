package admin_test

import (
	"testing"

	"github.com/ganglion-rt/ganglion/admin"
)

func TestASecretIsTakenOutInEachFormThatAServerMayPrint(t *testing.T) {
	var r admin.Redactor
	r.Add(`a"b c/secret`, "prefix", "prefix-and-more", "line one\nline two", "none")
	for text, want := range map[string]string{
		`a"b c/secret, a\"b c/secret, a%22b+c%2Fsecret`: "[redacted], [redacted], [redacted]",
		"prefix-and-more": "[redacted]",
		"got line two":    "got [redacted]",
		"none of these":   "none of these",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestRedactedJSONKeepsItsKeysAndNumbers(t *testing.T) {
	var r admin.Redactor
	r.Add("123456", "status")
	const want = `{"status":"\"[redacted]\\","n":123456,"list":["[redacted]"]}`
	if got := r.JSON([]byte(`{"status":"\"st\u0061tus\\","n":123456,"list":["123456"]}`)); string(got) != want {
		t.Errorf("got %s", got)
	}
}
