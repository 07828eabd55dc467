package runtime

import (
	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
)

// The configuration's secrets are put under two owners, so that a reload's are hidden while its guests load, and
// those in force stay hidden however many reloads fail.
const (
	secretsInForce  = "in force"
	secretsProposed = "proposed"
)

// secrets lists the values that the configuration names like a secret.
func (s *settings) secrets() []string {
	var found redact.Found
	for _, secret := range s.Secrets {
		found.Secret(secret)
	}
	if s.Cluster != nil {
		found = append(found, s.Cluster.Secrets()...)
	}
	models := s.models()
	for _, named := range s.Models {
		models = append(models, named.Model)
	}
	for _, m := range models {
		if keeper, ok := m.(interface{ Secrets() []string }); ok {
			found = append(found, keeper.Secrets()...)
		}
	}
	for _, server := range s.Servers {
		found = append(found, fleet.SecretsOf(server)...)
	}
	for _, m := range s.Modules {
		found = append(found, m.secrets()...)
	}
	for _, w := range s.Webhooks {
		found.Secret(w.Token)
		found.Secret(w.GitHubSecret)
	}
	found.Within(string(s.Policy.Source.Config))
	return found
}

func (m Module) secrets() []string {
	var found redact.Found
	if m.Wasm != nil {
		found.Within(string(m.Wasm.Source.Config))
		for _, headers := range m.Wasm.Headers {
			found.Pairs(headers)
		}
	}
	return found
}
