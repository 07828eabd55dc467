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

func TestATemplateTakesNumbersAsNumbersAndPrintsNoMissingValue(t *testing.T) {
	const body = `{"none": 0, "n": 7, "load": 0.95, "big": 1234567.5, "id": 9007199254740993, "long": 123456789012345678901, "null": null,
		"state": "firing", "up": true, "list": [{"n": 2}, {"n": 10}]}`
	for source, want := range map[string]string{
		`{{if .none}}some{{else}}none{{end}}`:         "none",
		`{{.n}} {{.load}} {{.big}} {{.id}} {{.long}}`: "7 0.95 1234567.5 9007199254740993 123456789012345678901",
		`{{gt .n 5}} {{gt .n 7.5}} {{lt .load 1}} {{le .n 7}} {{ge .load 0.95}} {{gt .long .id}} {{gt .missing 1}}`: "true false true true true true false",
		`{{eq .n 7.0}} {{eq .id 9007199254740992}} {{eq .state "ok" "firing"}} {{ne .up true}} {{eq .missing "x"}}`: "true false true false false",
		`{{printf "%.1f %.1f %03d" .n .load .n}}`:                                                  "7.0 0.9 007",
		`{{range .list}}{{if gt .n 3}}{{.n}}{{end}}{{end}} {{gt (len .list) 1}} {{lt .state "g"}}`: "10 true true",
		`[{{.missing}}{{.null}}{{.missing.deeper}}] {{or .missing "unknown"}}`:                     "[] unknown",
	} {
		shape, err := NewShape(source, false)
		if err != nil {
			t.Fatal(err)
		}
		if got, _, err := shape.text([]byte(body), ""); got != want || err != nil {
			t.Errorf("%s gives %q, %v", source, got, err)
		}
	}
	shape, _ := NewShape(`{{gt .state 1}}`, false)
	if _, _, err := shape.text([]byte(body), ""); err == nil {
		t.Error("a string was compared with a number")
	}
}
