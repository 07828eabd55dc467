package redact_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"pgregory.net/rapid"

	"github.com/ganglion-rt/ganglion/internal/redact"
)

func TestANameIsASecretsByItsWholeWords(t *testing.T) {
	for want, names := range map[bool]string{
		true: `TOKEN SLACK_BOT_TOKEN api_key apiKey APIKey APIKEY X-Api-Key Authorization PGPASSWORD DB_PASS MYSQL_PWD GITHUB_PAT --token
			AWS_SECRET_ACCESS_KEY clientSecret API_KEY_2 TOKEN_PROD SECRET_KEY_BASE API_KEYS AUTH_TOKENS Cookie X-Auth FILE_SERVER_TOKEN`,
		false: `KEYBOARD MONKEY KEYWORDS MAX_TOKENS maxTokens TOKENIZER TOKEN_FILE tokenUrl API_KEY_HEADER AWS_ACCESS_KEY_ID AUTHOR AUTH_MODE
			PUBLIC_KEY PWD PASS_THROUGH SESSION_NAME NODE_ENV PATH SECRETARY`,
	} {
		for name := range strings.FieldsSeq(names) {
			if redact.Named(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}

func TestSecretsAreFoundWhereverSettingsNameThem(t *testing.T) {
	var f redact.Found
	f.Pairs(map[string]string{
		"Authorization": "Bearer in-a-header", "X-Other": "Bearer under-any-name", "Proxy-Authorization": "Basic bWU6aW4tYmFzZTY0",
		"DATABASE_URL": "postgres://someone:in%2Fa-url@db/x?sslmode=verify-full", "DSN": "host=database password=in-a-dsn",
		"HEADERS": `{"Authorization": "Bearer in-its-json", "Version": "2022-06-28"}`, "AWS_SECRET": "/begins/with+a/slash",
		"SSH_KEY": t.TempDir(), "TOKEN_FILE": "/run/secrets/token", "USE_TOKEN": "false", "REGION": "europe-west1-b",
	})
	f.Args([]string{"--token", "after-a-flag", "--api-key=joined", "--header", "X-Api-Key: in-a-line", "--no-auth", "a-folder", "-e", "TOKEN=docker"})
	f.Within(`{"a": [{"password": "nested", "user": "someone"}], "api_keys": {"x": "in-a-table"}, "max_tokens": 100000000}`)
	f.Within("wss://example.com/?room=general-chat&token=in-a-query")
	want := strings.Fields(`in-a-header under-any-name bWU6aW4tYmFzZTY0 in-base64 in%2Fa-url in/a-url in-a-dsn in-its-json /begins/with+a/slash
		after-a-flag joined in-a-line docker nested in-a-table in-a-query`)
	slices.Sort(want)
	slices.Sort(f)
	if got := slices.Compact(f); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestNoPartOfASecretStaysInAnyForm(t *testing.T) {
	f := redact.NewFilter([]string{`pä"ss/<w> d`, "abcdefgh", "efghijkl", "7 bytes", "-----BEGIN KEY-----\nMIIEvQIBADAN\n-----END KEY-----"}, redact.MinBytes)
	for text, want := range map[string]string{
		`pä"ss/<w> d pä\"ss/<w> d p\u00e4\"ss/<w> d pä\"ss\/<w> d pä\"ss/\u003cw\u003e d p%C3%A4%22ss%2F%3Cw%3E+d`: "# # # # # #",
		"1abcdefghijkl2 abcdefghabcdefgh":  "1#2 ##",
		"7 bytes":                          "7 bytes",
		"-----BEGIN KEY----- MIIEvQIBADAN": "-----BEGIN KEY----- #",
	} {
		if got := strings.ReplaceAll(f.Text(text), redact.Mark, "#"); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestPiecesAddUpToTheFilteredWholeHoweverTheyAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := redact.NewFilter(rapid.SliceOfN(rapid.StringMatching(`[abé]{2,5}`), 0, 3).Draw(t, "secrets"), 2)
		pieces := rapid.SliceOf(rapid.StringMatching(`[abé ]{0,4}`)).Draw(t, "pieces")
		stream, got := redact.Stream{Filter: f}, ""
		for _, piece := range pieces {
			got += stream.Add(piece)
		}
		if got, want := got+stream.End(), f.Text(strings.Join(pieces, "")); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestOnlyTheLatestReplacedSecretsStayKnown(t *testing.T) {
	var s redact.Set
	s.Put("steady", []string{"never-replaced"})
	for i := range 1500 {
		s.Put("rotating", []string{fmt.Sprintf("token-%04d", i)})
	}
	if got := s.Filter().Text("never-replaced token-0001 token-1400 token-1499"); got != "[redacted] token-0001 [redacted] [redacted]" {
		t.Errorf("got %s", got)
	}
}

func TestALogHidesShortSecretsInEveryKindOfField(t *testing.T) {
	var s redact.Set
	core, logs := observer.New(zap.InfoLevel)
	s.Put("", []string{"hunter2", "pin4"})
	log := s.Logger(zap.New(core)).With(zap.String("with", "xhunter2x"))
	log.Debug("too quiet")
	log.Info("pin4 spin4", zap.Error(errors.New("bad pin4")), zap.Strings("lines", []string{"hunter2"}), zap.Int("n", 4))
	entry := logs.All()[0]
	const want = `[redacted] spin4 map[error:bad [redacted] lines:["[redacted]"] n:%!s(int64=4) with:x[redacted]x]`
	if got := fmt.Sprintf("%s %s", entry.Message, entry.ContextMap()); got != want || logs.Len() != 1 {
		t.Errorf("got %s", got)
	}
}
