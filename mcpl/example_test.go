package mcpl_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// admit prints what servers send. A real host would store it before returning.
func admit(_ context.Context, server string, events []mcpl.Event) ([]mcpl.Receipt, error) {
	for _, e := range events {
		fmt.Printf("%s %s: %s\n", server, e.Channel.ID, content.JoinText(e.Content))
	}
	return make([]mcpl.Receipt, len(events)), nil
}

func Example() {
	ctx := context.Background()
	greeter := startGreeter() // any MCP or MCPL server will do; one with a Command runs as a child
	defer greeter.Close()

	registry := mcpl.NewRegistry(mcpl.Handler{Admit: admit}, mcpl.Options{})
	defer registry.Close(ctx)
	if err := registry.Connect(ctx, mcpl.Server{ID: "greeter", URL: greeter.URL}); err != nil {
		log.Print(err)
		return
	}
	fmt.Println(registry.Tools()[0].Tools[0].Name)

	result, err := registry.CallTool(ctx, "greeter", mcpl.ToolCall{Name: "greet", Input: json.RawMessage(`{"name": "world"}`)})
	fmt.Println(content.JoinText(result.Content), err)
	// Output:
	// greet
	// Hello, world <nil>
}

func startGreeter() *httptest.Server {
	type input struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet"},
		func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Hello, " + in.Name}}}, nil, nil
		})
	return httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}
