package interop

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

type factors struct {
	A int `json:"a"`
	B int `json:"b"`
}

type product struct {
	Product int `json:"product"`
}

func calculator() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "calculator"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "multiply"}, func(_ context.Context, _ *mcp.CallToolRequest, in factors) (*mcp.CallToolResult, product, error) {
		return nil, product{in.A * in.B}, nil
	})
	return server
}

func serveOnStdio() int {
	if calculator().Run(context.Background(), &mcp.StdioTransport{}) != nil {
		return 1
	}
	return 0
}

func TestGoSDKServerInEveryRevision(t *testing.T) {
	self, err := os.Executable()
	harness.Must(t, err)
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return calculator() },
			&mcp.StreamableHTTPOptions{Stateless: revision == "2026-07-28"}))
		t.Cleanup(web.Close)
		for transport, s := range map[string]mcpl.Server{
			"stdio": {Protocol: revision, Command: self, Env: map[string]string{roleVariable: "server", "GORACE": "atexit_sleep_ms=0"}},
			"http":  {Protocol: revision, URL: web.URL},
		} {
			t.Run(revision+" on "+transport, func(t *testing.T) {
				c := connect(t, s)
				if got := c.Status()[0].Protocol; got != revision || !c.offers("multiply") {
					t.Errorf("it speaks %s, with the tools %v", got, c.Status()[0].Tools)
				}
				c.expect("multiply", harness.Object{"a": 6, "b": 7}, `{"product":42}`)
			})
		}
	}
}
