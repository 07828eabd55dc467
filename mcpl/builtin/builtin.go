// Package builtin holds the MCPL servers for chat platforms that "ganglion serve" runs. Only a program that imports it
// links the platforms' libraries.
package builtin

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl/internal/discord"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
	"github.com/ganglion-rt/ganglion/mcpl/internal/matrix"
	"github.com/ganglion-rt/ganglion/mcpl/internal/slack"
	"github.com/ganglion-rt/ganglion/mcpl/internal/telegram"
)

var definitions = []*kit.Definition{&matrix.Definition, &telegram.Definition, &slack.Definition, &discord.Definition}

// A Platform is a chat platform that has a server.
type Platform struct {
	Name      string
	Guide     string     // how to make the bot
	Variables []Variable // those that its server needs

	def *kit.Definition
}

// A Variable is one of a server's environment.
type Variable struct {
	Name   string
	About  string
	Secret bool
}

// Platforms returns every platform.
func Platforms() []Platform {
	list := make([]Platform, len(definitions))
	for i, def := range definitions {
		list[i] = Platform{Name: def.Name, Guide: def.Guide, def: def}
		for _, v := range def.Variables {
			list[i].Variables = append(list[i].Variables, Variable(v))
		}
	}
	return list
}

// Find returns a platform by its name, in any case.
func Find(name string) (Platform, error) {
	var names []string
	for _, p := range Platforms() {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return Platform{}, fmt.Errorf("%q is not a built-in platform; they are %s", name, strings.Join(names, ", "))
}

// Check logs in with the process's environment, and returns the bot's name.
func (p Platform) Check(ctx context.Context) (string, error) {
	bot, err := p.def.Connect(ctx, os.Getenv)
	if err != nil {
		return "", err
	}
	return bot.Self().Name, nil
}

// Serve serves one host on standard input and output, until the input or ctx ends. It keeps its place on the platform
// in the file state. With none, it cannot catch up after a restart. If shared is set the host keeps that place too, which
// needs KeepCursors in its settings for the server.
func (p Platform) Serve(ctx context.Context, state string, shared bool) error {
	return p.def.Serve(ctx, kit.Options{In: os.Stdin, Out: os.Stdout, Log: os.Stderr, Getenv: os.Getenv, State: state, Shared: shared})
}
