package transport

import (
	"strings"
	"testing"
)

func TestLocatorResolvesToASecureWebSocket(t *testing.T) {
	for locator, rest := range map[string]string{
		"mcpl://chat.test":                "chat.test/",
		"MCPL://Chat.TEST:443/Room":       "chat.test/Room",
		"mcpl://chat.test:0443?z=1&a&z=2": "chat.test/?z=1&a&z=2",
		"mcpl://localhost:80/":            "localhost:80/",
		"mcpl://bücher.test/":             "xn--bcher-kva.test/",
		"mcpl://[FD00:0::A]:9/x":          "[fd00::a]:9/x",
		"mcpl://my_host/%7Ea%2fb/..c":     "my_host/%7Ea%2fb/..c",
	} {
		if got, err := Resolve(locator); got != (Endpoint{Target: "wss://" + rest, Canonical: "mcpl://" + rest}) {
			t.Errorf("%s gives %+v, %v", locator, got, err)
		}
	}
}

func TestLocatorWhoseMeaningWouldChangeIsRefusedWithoutBeingQuoted(t *testing.T) {
	for locator, cause := range map[string]string{
		"mcpl:///SECRET": "no host", "mcpl:SECRET": "no host", "mcpl://a:SECRET@h": "password", "mcpl://@h": "password",
		"mcpl://h/SECRET#": "fragment", "mcpl://h/SECRET/..": `".."`, "mcpl://h/./SECRET": `".."`, "mcpl://h/.%2E/SECRET": `".."`,
		"mcpl://h:65536/SECRET": "port", "mcpls://h/SECRET": "must begin", "mcpl://h/SECRET%": "not a valid",
	} {
		if _, err := Resolve(locator); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", locator, err)
		}
	}
}
