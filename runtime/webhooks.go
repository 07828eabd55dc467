package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/webhook"
)

// A Webhook addresses an agent with what another system sends to [Runtime.Webhooks]. Its body is only data: it has no
// author, and no one's standing.
type Webhook struct {
	Name    string
	Channel Channel // the zero Channel is none, so the bundled policy wakes the trunk
	// A request needs one of these: the token as a bearer token, or the secret's X-Hub-Signature-256.
	Token, GitHubSecret string
	// Template, when set, is a text/template that makes the text from a body of JSON. No text means no event.
	Template string
	// Post has the text posted on the channel with no model.
	Post bool
}

// hook is a webhook that has been checked.
type hook struct {
	webhook.Hook
	channel Channel
	post    bool
}

// Webhooks returns the handler of POST /NAME for each of [Config].Webhooks. It follows reloads, and answers 202 once the
// body is on disk. It bounds each request's size and time, and leaves it to its server to bound their number.
func (rt *Runtime) Webhooks() http.Handler {
	hooks := func() map[string]hook { return rt.settings.Load().webhooks }
	return webhook.Handler{
		Find: func(name string) (webhook.Hook, bool) {
			h, found := hooks()[name]
			return h.Hook, found
		},
		Store: func(ctx context.Context, d webhook.Delivery) error {
			h, found := hooks()[d.Hook]
			if !found {
				return errors.New("a reload has removed the webhook")
			}
			return storeDelivery.do(ctx, rt, delivery{d, h.channel, h.post})
		},
	}
}

type delivery struct {
	webhook.Delivery
	Channel Channel
	Post    bool
}

var storeDelivery = newAction("Webhooks", func(ctx context.Context, c *core, d delivery) error {
	signal := store.Signal{
		Source: "webhook/" + d.Hook, ID: d.ID, Key: d.Key, Server: d.Channel.Server, Channel: c.places.describe(d.Channel), Text: d.Text, Post: d.Post,
	}
	if d.Filtered {
		signal.Unroutable = "its webhook's template made no text of it"
	}
	if err := c.store.Journal.AwaitRoom(ctx, signal.Queue(), c.Backlog()); err != nil {
		return err
	}
	return c.store.Journal.Signal(ctx, signal)
}).mayRepeat()

func (s *settings) compileWebhooks() error {
	var errs []error
	s.webhooks = map[string]hook{}
	for _, w := range s.Webhooks {
		shape, err := webhook.NewShape(w.Template, w.Post)
		_, twice := s.webhooks[w.Name]
		switch {
		case twice:
			err = errors.New("it is configured twice")
		case w.Token == "" && w.GitHubSecret == "":
			err = errors.New("it needs a token or a GitHub secret")
		case w.Post && w.Channel.ID == "":
			err = errors.New("it needs a channel to post on")
		}
		if err = cmp.Or(err, checkPlace(w.Channel)); err != nil {
			errs = append(errs, fmt.Errorf("webhook %s: %w", w.Name, err))
		}
		errs = append(errs, checkName("webhook", w.Name))
		s.webhooks[w.Name] = hook{webhook.Hook{Token: w.Token, GitHubSecret: w.GitHubSecret, Shape: shape}, w.Channel, w.Post}
	}
	return errors.Join(errs...)
}
