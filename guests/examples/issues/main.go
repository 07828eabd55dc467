// A module that reads the issues of one repository over HTTP, from GitHub or a server with the same API. The host adds
// the token, so the module never sees it.
//
//	[modules.issues]
//	wasm = "issues/guest.wasm"
//	allow = ["http:api.github.com"]
//	config = { repository = "golang/go" }
//	headers."api.github.com".Authorization = "Bearer ${GITHUB_TOKEN}"
package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/module"
)

func init() { module.Register("issues", "1", configure) }

func configure(setup module.Setup) (module.Module, error) {
	setup.Config.Require("repository")
	api, repository := setup.Config.String("api", "https://api.github.com"), setup.Config.String("repository", "")
	_, host, _ := strings.Cut(api, "://")
	host, _, _ = strings.Cut(host, "/")
	return module.Module{
		Requires: []string{"http:" + host},
		Tools: []module.Tool{{
			Name:        "read",
			Description: "Read an issue of " + repository + ".",
			Schema:      `{"type":"object","properties":{"number":{"type":"integer"}},"required":["number"]}`,
			Run: func(c *module.Call, in *module.Input) (string, error) {
				number := in.Int("number", 0)
				if number < 1 {
					return "", errors.New("number must be 1 or more")
				}
				return read(c, api+"/repos/"+repository+"/issues/"+strconv.Itoa(number))
			},
		}},
	}, nil
}

func read(c *module.Call, url string) (string, error) {
	response, err := c.Fetch(module.Request{URL: url, Headers: []module.Header{{Key: "Accept", Value: "application/json"}}})
	switch {
	case err != nil:
		return "", err
	case response.Status == 404:
		return "", errors.New("there is no such issue")
	case response.Status != 200:
		return "", errors.New("the server answered with status " + strconv.Itoa(response.Status))
	}
	issue, err := guest.ParseObject(response.Body)
	if err != nil {
		return "", err
	}
	text := issue.String("title", "") + " (" + issue.String("state", "") + ")\n\n" + issue.String("body", "")
	return strings.TrimSpace(text), issue.Err()
}

func main() {}
