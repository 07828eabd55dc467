package runtime

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// modelPatience leaves a local server the time to load its model.
const modelPatience = 2 * time.Minute

// A ModelCheck is what one small request to a model showed.
type ModelCheck struct {
	Name    string `json:"name"`
	ID      string `json:"model"`
	OK      bool   `json:"ok"`
	Problem string `json:"problem,omitempty"` // with OK, a warning
}

// CheckModels makes one small request with a tool to each model, and says what is wrong. It needs no runtime.
func CheckModels(ctx context.Context, models []NamedModel) []ModelCheck {
	checks := make([]ModelCheck, len(models))
	var group errgroup.Group
	group.SetLimit(8)
	for i, m := range models {
		group.Go(func() error {
			checks[i] = checkModel(ctx, m.Name, m.Model)
			return nil
		})
	}
	_ = group.Wait()
	return checks
}

func checkModel(ctx context.Context, name string, m model.Model) ModelCheck {
	ctx, cancel := context.WithTimeout(ctx, modelPatience)
	defer cancel()
	response, err := m.Generate(ctx, model.Request{
		Messages: []model.Message{{Role: model.User, Content: []content.Block{content.Text("Call the tool ping now.")}}},
		Tools:    []content.Tool{{Name: "ping", Description: "Checks the connection."}},
	})
	check := ModelCheck{Name: name, ID: m.Info().ID, OK: err == nil}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		check.Problem = "no answer came within " + modelPatience.String() + "; check base_url, and that the server is not overloaded"
	case err != nil:
		check.Problem = err.Error() + "; " + adviceFor(err)
	case len(response.Message.Calls) > 0 || m.Info().Provider == "echo":
	case response.Stop == model.StopMaxTokens:
		check.Problem = "it ran out of tokens before it called the tool; raise max_tokens, or lower effort"
	default:
		check.Problem = "it answered, but did not call the tool that it was asked to; if agents need tools, choose a model that calls them"
	}
	return check
}

func adviceFor(err error) string {
	failure, ok := errors.AsType[*model.Error](err)
	switch {
	case !ok:
		return "try again"
	case failure.Status == http.StatusUnauthorized || failure.Status == http.StatusForbidden:
		return "check api_key, and that it may use this model"
	case failure.Status == http.StatusNotFound || failure.Status == http.StatusMethodNotAllowed:
		return "check that model names one that the server has now, and that base_url and api are right"
	case failure.Status/100 == 3:
		return "redirects are not followed, so set base_url to the final address"
	case failure.Kind == model.TooLong:
		return "lower max_tokens, and set context_tokens to what the server has"
	case failure.Kind == model.Refused:
		return "the model may take no tools, or not this effort or api; change that key, or choose another model"
	case failure.Kind == model.Unavailable && (failure.Status == http.StatusPaymentRequired || failure.Status == http.StatusTooManyRequests):
		return "add credit to the account, or raise its limit"
	case failure.Kind == model.Unavailable:
		return "change the key of this table that the message is about, or see to the account"
	case failure.Status == 0:
		return "check base_url, and that the server is running"
	}
	return "the server is busy or in trouble, so try again later"
}
