package webhook

import "testing"

func TestOnlyAFormOfOnePayloadIsUnwrapped(t *testing.T) {
	const link = `{"url": "https://example.com/?a=1&payload=2"}`
	for body, want := range map[string]string{"payload=%7B%7D": "{}", link: link} {
		if got, _, err := (Shape{}).text([]byte(body), "application/x-www-form-urlencoded"); got != want || err != nil {
			t.Errorf("%s became %q, %v", body, got, err)
		}
	}
}
