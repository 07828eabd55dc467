package mcpl

import (
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

// mostSegments bounds the parts of a name that are tried as a channel's id.
const mostSegments = 8

// aboutAnother reports whether an injection names a channel of its server other than here, which may be none. If the
// handler cannot say, it is taken to.
func (ch *channelClient) aboutAnother(ctx context.Context, in dialect.Injection, here string) bool {
	var candidates []string
	for _, name := range slices.Concat(in.Channels, in.Names) {
		candidates = append(candidates, spans(name)...)
	}
	if candidates == nil {
		return false
	}
	known, err := ch.findKnown(ctx, ch.remote.id, candidates)
	if err != nil {
		ch.remote.log.Warn("an injection was left out, since its channel could not be looked up", zap.Error(err))
		return true
	}
	channelIn := func(name string) string {
		for _, span := range spans(name) {
			if span == here {
				return here
			} else if id := ch.table.named(span); id != "" {
				return id
			} else if id := known[span].ID; id != "" {
				return id
			}
		}
		return ""
	}
	return slices.ContainsFunc(in.Channels, func(name string) bool { return here == "" || channelIn(name) != here }) ||
		slices.ContainsFunc(in.Names, func(name string) bool { id := channelIn(name); return id != "" && id != here })
}

// spans returns a name and the runs of its segments, the longest first, since a namespace such as "history/ID" has more
// in it than the id, and an id has separators of its own.
func spans(name string) (list []string) {
	starts, ends := []int{0}, []int{}
	for i := range len(name) {
		if strings.IndexByte(":/#.", name[i]) >= 0 && len(starts) < mostSegments {
			starts, ends = append(starts, i+1), append(ends, i)
		}
	}
	ends = append(ends, len(name))
	for i, start := range starts {
		for _, end := range ends[i:] {
			if end > start {
				list = append(list, name[start:end])
			}
		}
	}
	slices.SortStableFunc(list, func(a, b string) int { return len(b) - len(a) })
	return list
}

// recall looks among the handler's channels for one with an id or a raw id. A server may register a direct message
// only when someone writes there, and yet catch up on it after a restart.
func (ch *channelClient) recall(ctx context.Context, name string) (dialect.Descriptor, error) {
	known, err := ch.findKnown(ctx, ch.remote.id, []string{name})
	c := known[name]
	kind := max(slices.Index(channelKinds[:], c.Kind), 0)
	return dialect.Descriptor{ID: c.ID, RawID: c.RawID, Type: c.Platform, Label: c.Label, Kind: dialect.Kind(kind)}, err
}
