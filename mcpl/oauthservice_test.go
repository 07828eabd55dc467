package mcpl_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"
)

// An oauthService rotates refresh tokens, and ends the login when an old one is used again. Its tool "echo" answers with the
// request's Authorization header, and its tool "write" needs the scope of that name.
type oauthService struct {
	*httptest.Server
	mcp   *mcp.Server
	mu    sync.Mutex
	state oauthState
	codes map[string]url.Values // the requests for which they were given
}

// oauthState is what a test may read and change.
type oauthState struct {
	Access, Refresh string // the tokens that are valid
	Scopes          []string
	Secret          string // if set, only the client "known" is served, with this secret
	Life            int    // of an access token, in seconds
	OpenHandshake   bool   // only the methods about tools need a token
	Outage          bool   // of the token endpoint
	OnRefresh       func() // runs before a refresh is answered
	Refreshes       int
	Seen            []string // the Authorization header of each MCP request
}

// newOAuthService starts a service. Its MCP server is at any path that begins with /mcp.
func newOAuthService() *oauthService {
	s := &oauthService{state: oauthState{Life: 3600}, codes: map[string]url.Values{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "guarded", Version: "1"}, nil)
	for _, name := range []string{"echo", "write"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: req.Extra.Header.Get("Authorization")}}}, nil
			})
	}
	mux := http.NewServeMux()
	mux.Handle("/", s.guard(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)))
	mux.HandleFunc("/resource", func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, 200, `{"resource":"%s/mcp","authorization_servers":[%[1]q],"scopes_supported":["read"]}`, s.URL)
	})
	mux.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, 200, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"],
			"token_endpoint_auth_methods_supported":["none","client_secret_post"],"scopes_supported":["offline_access"]}`, s.URL)
	})
	mux.HandleFunc("/register", func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, 201, `{"client_id":"registered","token_endpoint_auth_method":"none"}`)
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		code, query := rand.Text(), r.URL.Query()
		s.With(func(*oauthState) { s.codes[code] = query })
		http.Redirect(w, r, query.Get("redirect_uri")+"?code="+code+"&state="+query.Get("state"), http.StatusFound)
	})
	mux.HandleFunc("/token", s.token)
	s.Server, s.mcp = httptest.NewServer(mux), server
	return s
}

// Close also ends the sessions whose clients had no token left to end them with.
func (s *oauthService) Close() {
	s.Server.Close()
	for session := range s.mcp.Sessions() {
		_ = session.Close()
	}
}

// With runs f with the state locked, and returns a copy of it.
func (s *oauthService) With(f func(*oauthState)) oauthState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f != nil {
		f(&s.state)
	}
	return s.state
}

func answerJSON(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, format, args...)
}

func (s *oauthService) token(w http.ResponseWriter, r *http.Request) {
	refresh := r.FormValue("grant_type") == "refresh_token"
	if hook := s.With(nil).OnRefresh; refresh && hook != nil {
		hook()
	}
	s.With(func(st *oauthState) {
		asked := s.codes[r.FormValue("code")]
		switch {
		case st.Outage:
			answerJSON(w, 503, "cannot look up %s", r.FormValue("refresh_token"))
			return
		case st.Secret != "" && (r.FormValue("client_id") != "known" || r.FormValue("client_secret") != st.Secret):
			answerJSON(w, 401, `{"error":"invalid_client"}`)
			return
		case r.FormValue("resource") != s.URL+"/mcp":
			answerJSON(w, 400, `{"error":"invalid_target"}`)
			return
		case refresh && r.FormValue("refresh_token") == st.Refresh:
			st.Refreshes++
		case !refresh && asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")):
			st.Scopes = strings.Fields(asked.Get("scope"))
		default:
			st.Access, st.Refresh = "", ""
			answerJSON(w, 400, `{"error":"invalid_grant"}`)
			return
		}
		st.Access, st.Refresh = rand.Text(), rand.Text()
		answerJSON(w, 200, `{"token_type":"Bearer","access_token":%q,"refresh_token":%q,"expires_in":%d}`, st.Access, st.Refresh, st.Life)
	})
}

func (s *oauthService) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := r.Header.Get("Authorization")
		st := s.With(func(st *oauthState) { st.Seen = append(st.Seen, header) })
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case st.OpenHandshake && !bytes.Contains(body, []byte(`"tools/`)):
			next.ServeHTTP(w, r)
		case st.Access == "" || header != "Bearer "+st.Access:
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/resource"`)
			w.WriteHeader(http.StatusUnauthorized)
		case bytes.Contains(body, []byte(`"name":"write"`)) && !slices.Contains(st.Scopes, "write"):
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
